package read

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"

	"github.com/apimirror/apimirror/api"
	"github.com/apimirror/apimirror/api/transport"
)

// comfortablePageBytes is what pages of large records are shrunk to, so that memory does not follow their size.
const comfortablePageBytes = 4 << 20

// Lister requests single pages of records or events.
type Lister struct {
	api.List
	Bounds api.TimeFormat

	client     *transport.Client
	auth       api.Auth
	table      string    // its table in the configuration, for errors
	resource   string    // "" for the feed
	parent     *Resource // nil unless it is nested
	template   template
	holds      held
	limits     timeLimits
	failures   failures
	idPath     string // "" if the key is not one field
	idOf       func(item string) string
	stampPaths []string
	stampTick  time.Duration // the finest difference between two update times, by their format
	ranges     api.TimeFormat
	rowKey     func(query api.Query, item string) (key string, ok bool) // nil for the feed

	size         atomic.Int64 // the page size to ask for
	affordable   atomic.Int64 // the most that it may grow back to
	precision    precision
	totalKind    atomic.Int32
	pagingSeen   atomic.Bool // an answer has shown that the paging keys are right
	boundDropped atomic.Bool // the API has turned out not to have the bound
}

// NewLister takes the name of the list's table in the configuration, for errors.
func NewLister(client *transport.Client, auth api.Auth, list api.List, table, idPath string, stampPaths []string) *Lister {
	l := &Lister{
		List: list, Bounds: api.NewTimeFormat(list.BoundFormat, list.BoundZone),
		client: client, auth: auth, table: table, idPath: idPath, stampPaths: stampPaths,
		template: newTemplate(list.Request, table, auth),
		ranges:   rangeFormat(list),
		holds:    heldBy(list.Request),
		failures: failures{client: client, records: list.Items, request: list.Request},
		idOf:     func(item string) string { return api.Scalar(gjson.Get(item, idPath)) },
	}
	// The configuration has checked these, and each is 0 if it is not set.
	l.limits.window, _ = api.ParseDuration(list.Window)
	l.limits.minAge, _ = api.ParseDuration(list.BoundMinAge)
	l.size.Store(int64(list.Size))
	l.affordable.Store(int64(list.Size))
	return l
}

// Sized reports whether a request says how large a page it wants.
func (l *Lister) Sized() bool { return l.SizeParam != "" || l.holds.size }

func (l *Lister) key(name string) string { return l.table + "." + name }

// Fetch requests one page. If the query's span is too long for one request, it is a page of the earliest part.
func (l *Lister) Fetch(ctx context.Context, query api.Query, place Position) (Answer, error) {
	span, _ := l.firstSpan(query)
	return l.fetch(ctx, span, place)
}

var tokenRefusals = []int{http.StatusBadRequest, http.StatusConflict, http.StatusGone, http.StatusPreconditionFailed, http.StatusUnprocessableEntity}

// fetch requests one page of a span that the API takes.
func (l *Lister) fetch(ctx context.Context, query api.Query, place Position) (Answer, error) {
	answer, err := l.fetchAffordable(ctx, query, place)
	status := api.StatusOf(err)
	// If the token was not the cause, the sweep that follows fails in the same way.
	if query.Token != "" && api.KindOf(err) == api.Refused && slices.Contains(tokenRefusals, status) {
		return answer, &api.Error{Kind: api.Expired, Status: status, Problem: "the API no longer takes the sync token"}
	}
	if err == nil || place.Value != "" || place.URL != nil {
		return answer, err
	}
	if l.hasNoSuchList(ctx, query, place, err) {
		return Answer{Began: time.Now(), Asked: place.Size, Decided: true}, nil
	}
	if !api.RefusesParameters(err) || !l.sendsFractions(query) {
		return answer, err
	}
	// Some APIs write fractions of a second, and take none.
	l.precision.setRefused(true)
	answer, err = l.fetchOnce(ctx, query, place)
	l.precision.setRefused(err == nil)
	return answer, err
}

// hasNoSuchList reports whether the refusal of a first page is one of list.empty. It counts only with no bound, which
// may be its cause. So a list whose only bound is the start is asked again without it.
func (l *Lister) hasNoSuchList(ctx context.Context, query api.Query, place Position, err error) bool {
	hasEmptyStatus := api.KindOf(err) == api.Refused && slices.Contains(l.Empty, api.StatusOf(err))
	if !hasEmptyStatus || query.Token != "" || query.Range != (api.Span{}) {
		return false
	}
	if query.From.IsZero() {
		return true
	}
	if query.From.After(l.start()) || l.limits.window > 0 {
		return false
	}
	query.From = time.Time{}
	_, err = l.fetchOnce(ctx, query, place)
	return l.hasNoSuchList(ctx, query, place, err)
}

// fetchAffordable halves a page that costs too much. A numbered one cannot change its size: only a new walk can.
func (l *Lister) fetchAffordable(ctx context.Context, query api.Query, place Position) (Answer, error) {
	for {
		answer, err := l.fetchOnce(ctx, query, place)
		failure, failed := errors.AsType[*api.Error](err)
		canShrink := place.Size > 1 && l.Sized() && l.Paging != api.PagingNone
		if !failed || !failure.TooCostly || !canShrink {
			return answer, err
		}
		place.Size /= 2
		l.affordable.Store(int64(place.Size))
		l.size.Store(int64(place.Size))
		if place.Numeric {
			return answer, err
		}
	}
}

func (l *Lister) fetchOnce(ctx context.Context, query api.Query, place Position) (Answer, error) {
	call, err := l.Call(query, place)
	if err != nil {
		return Answer{}, err
	}
	answer, err := l.exchange(ctx, query, call, place)
	answer.Place = place
	answer.Asked = place.Size
	hasOnlyTheCursorsRecord := len(answer.Items) == 1 && place.Size > 1 && answer.Next != "" && answer.Next == place.Value
	if l.followsLastItem() && hasOnlyTheCursorsRecord {
		answer.More = false
		answer.Decided = true
	}
	if err == nil && !answer.unchanged {
		l.adjustSize(int64(len(answer.Items)), int64(len(call.Answer)))
	}
	return answer, err
}

// send takes a 304 to say that nothing has changed since the bound.
func (l *Lister) send(ctx context.Context, query api.Query, call *transport.Call) (Answer, error) {
	// Finding the end of the list takes a pass over the whole answer, so the search for a failure shares it.
	var (
		list  gjson.Result
		items []api.Member
	)
	call.Judge = func(status int, answer string) error {
		list, items = api.MembersAt(answer, l.Items)
		if list.IsArray() && l.failures.areUsual() {
			answer = l.envelope(answer, list)
		}
		return l.failures.judge(status, answer)
	}
	if err := l.client.Do(ctx, call); err != nil {
		if errors.Is(err, transport.ErrTooLarge) {
			l.size.Store(max(1, l.size.Load()/8))
		}
		return Answer{}, err
	}
	if call.Status == http.StatusNotModified && query.From.IsZero() && query.Token == "" {
		return Answer{}, api.Mismatch(l.key("headers"), "the API answered 304 Not Modified, although the whole list was asked for")
	}
	if call.Answer == "" { // no judge has seen it
		return l.Split(call)
	}
	return l.splitAt(call, list, items)
}

// adjustSize shrinks the pages of large records, and lets them grow back.
func (l *Lister) adjustSize(items, bytes int64) {
	switch size := l.size.Load(); {
	case bytes > 2*comfortablePageBytes:
		l.size.Store(min(size, max(2, items*comfortablePageBytes/bytes)))
	case items == size && bytes < comfortablePageBytes/4:
		l.size.Store(min(2*size, l.affordable.Load()))
	}
}
