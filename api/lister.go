package api

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

// comfortablePageBytes is what pages of large records are shrunk to, so that memory does not follow their size.
const comfortablePageBytes = 4 << 20

// lister requests single pages of records or events.
type lister struct {
	List
	client     *Client
	auth       Auth
	table      string // "list" or "feed", for errors
	idPath     string
	stampPaths []string
	bounds     timeFormat

	size       atomic.Int64 // the page size to ask for
	precision  atomic.Int32 // the finest of the provider's own times, which it should take in a bound too
	pagingSeen atomic.Bool  // an answer has shown that the paging keys are right
}

func newLister(client *Client, auth Auth, list List, table, idPath string, stampPaths []string) *lister {
	l := &lister{List: list, client: client, auth: auth, table: table, idPath: idPath, stampPaths: stampPaths, bounds: newTimeFormat(list.BoundFormat, list.BoundZone)}
	l.size.Store(int64(list.Size))
	return l
}

// position selects a page. The zero value is the first.
type position struct {
	param, value string
	numeric      bool
	url          *url.URL // given by the provider; replaces all else
	size         int
}

// listAnswer is one page, not yet decoded.
type listAnswer struct {
	items    []string
	asked    int // the page size
	began    time.Time
	url      *url.URL
	header   http.Header
	envelope string // the answer without its items
	next     string // the cursor or URL that the answer gave
	decided  bool   // the answer itself says whether more follows
	more     bool
	overlaps bool // its items need not follow those of earlier pages
}

// find follows a path in the envelope, or header:Name.
func (a listAnswer) find(path string) gjson.Result {
	if name, ok := strings.CutPrefix(path, "header:"); ok && a.header.Get(name) != "" {
		return gjson.Result{Type: gjson.String, Str: a.header.Get(name)}
	}
	return gjson.Get(a.envelope, path)
}

func (l *lister) key(name string) string { return l.table + "." + name }

func (l *lister) tick() time.Duration { return l.bounds.tick(l.precision.Load()) }

func (l *lister) fetch(ctx context.Context, query Query, place position) (listAnswer, error) {
	call, err := l.request(query, place)
	if err != nil {
		return listAnswer{}, err
	}
	if err := l.client.do(ctx, call); err != nil {
		if errors.Is(err, errTooLarge) {
			l.size.Store(max(1, l.size.Load()/8))
		}
		return listAnswer{}, err
	}
	answer, err := l.split(call)
	answer.asked = place.size
	if n := int64(len(answer.items)); len(call.answer) > 2*comfortablePageBytes {
		l.size.Store(min(l.size.Load(), max(2, n*comfortablePageBytes/int64(len(call.answer)))))
	} else if size := l.size.Load(); n == size && len(call.answer) < comfortablePageBytes/4 {
		l.size.Store(min(2*size, int64(l.Size)))
	}
	return answer, err
}

// split finds the items and the way on.
func (l *lister) split(call *call) (listAnswer, error) {
	answer := listAnswer{began: call.began, url: call.url, header: call.answered}
	list := at(call.answer, l.Items)
	if !list.IsArray() {
		path, found := guessItems(call.answer)
		return answer, malformed(l.key("items")+suggest(path, found), "the answer has no list at %q", l.Items)
	}
	list.ForEach(func(_, item gjson.Result) bool {
		if l.Item != "" {
			item = item.Get(l.Item)
		}
		answer.items = append(answer.items, item.Raw)
		return true
	})
	// Without the list the envelope is short, so looking things up in it is cheap.
	envelope := call.answer
	if l.Items == "" {
		envelope = "{}"
	} else if list.Index > 0 {
		envelope = envelope[:list.Index] + "[]" + envelope[list.Index+len(list.Raw):]
	}
	answer.envelope = envelope
	switch l.Paging {
	case PagingLink:
		answer.next, answer.decided = nextLink(call.answered.Values("Link")), call.answered.Get("Link") != ""
	case PagingCursor, PagingNextURL:
		next := answer.find(l.Next)
		answer.next, answer.decided = scalar(next), next.Exists()
	case PagingNone: // a list that was short when it was described may have outgrown its page
		paging, path, _ := guessNext(answer)
		guessed, err := url.Parse(answer.find(path).Str)
		answer.more = paging == PagingLink || paging == PagingNextURL && err == nil && guessed.Path == call.url.Path || scalar(answer.find(l.Next)) != ""
	}
	answer.more = answer.more || answer.next != ""
	if flag := answer.find(strings.TrimPrefix(l.More, "!")); l.More != "" && flag.Exists() {
		answer.more, answer.decided = truthy(flag) != strings.HasPrefix(l.More, "!"), true
	}
	return answer, nil
}

func (l *lister) request(query Query, place position) (*call, error) {
	path := fill(l.Path, query.Owner.field)
	fixed, whole := query.Owner.fillQuery(l.Query)
	if path == "" || !whole {
		return nil, malformed(l.key("path")+" and "+l.key("query"), "a field that the request needs is missing")
	}
	filtered := !l.CursorAlone || place.value == ""
	if !filtered {
		fixed = nil
	}
	u, err := l.client.resolve(path, fixed)
	if err != nil {
		return nil, err
	}
	call := &call{auth: l.auth, method: l.Method, url: u, header: l.client.header(l.Headers), background: query.Background, pathKey: l.key("path")}
	if l.Method == http.MethodPost {
		call.header.Set("Content-Type", "application/json")
		if call.body = []byte("{}"); l.Body != "" && filtered {
			call.body = []byte(l.Body)
		}
	}
	if filtered {
		from, until := l.boundValues(query)
		numeric := l.bounds.numeric() && l.BoundTemplate == ""
		err = errors.Join(call.set(l.BoundIn, l.Since, from, numeric), call.set(l.BoundIn, l.Until, until, numeric))
		if from == "" && l.BoundIn == inBody && gjson.GetBytes(call.body, l.Since).Exists() {
			// The body has a filter that waits for a value, and would be refused without one.
			err = errors.Join(err, call.set(inBody, l.Since, l.boundValue(time.Unix(0, 0)), numeric))
		}
	}
	if l.Paging != PagingNone {
		err = errors.Join(err, call.set(l.PagingIn, l.SizeParam, strconv.Itoa(place.size), true), call.set(l.PagingIn, place.param, place.value, place.numeric))
	}
	if place.url != nil {
		call.url = place.url
	}
	if err != nil {
		return nil, malformed(l.key("body"), "a parameter cannot be put into the body: %v", err)
	}
	return call, nil
}

// boundValues rounds outwards, so that the list holds at least what the query asks for.
func (l *lister) boundValues(query Query) (from, until string) {
	tick := l.tick()
	if !query.From.IsZero() {
		if !l.BoundInclusive {
			query.From = query.From.Add(-time.Microsecond)
		}
		// A server that compares times as text puts 10:00:00.5Z before 10:00:00Z.
		if l.precision.Load() == unknown && l.BoundFormat == FormatRFC3339 {
			query.From = query.From.Add(-time.Second)
		}
		from = l.boundValue(query.From.Truncate(min(tick, time.Second)))
	}
	if !query.Until.IsZero() {
		if l.bounds.zone != time.UTC { // makes up for the hour that format may take off
			query.Until = query.Until.Add(time.Hour)
		}
		until = l.boundValue(query.Until.Add(tick).Truncate(min(tick, time.Second)))
	}
	return from, until
}

func (l *lister) boundValue(t time.Time) string {
	return strings.ReplaceAll(cmp.Or(l.BoundTemplate, "{}"), "{}", l.bounds.format(t, l.precision.Load()))
}

// set adds a parameter, unless its name or value is empty.
func (c *call) set(place, name, value string, numeric bool) (err error) {
	switch {
	case name == "" || value == "":
	case place == inHeader:
		c.header.Set(name, value)
	case place == inBody && numeric:
		c.body, err = sjson.SetBytes(c.body, name, json.Number(value))
	case place == inBody:
		c.body, err = sjson.SetBytes(c.body, name, value)
	default:
		query := c.url.Query()
		query.Set(name, value)
		c.url.RawQuery = query.Encode()
	}
	return err
}
