package api

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"strconv"

	"github.com/cespare/xxhash/v2"
	"github.com/tidwall/gjson"
)

// maxEmptyPages ends a list that promises more for ever, with a new cursor each time.
const maxEmptyPages = 1000

// errStopped tells a walk that its reader has had enough.
var errStopped = errors.New("stopped")

// pages yields a whole list. With readAhead, numbered pages are requested in parallel.
func (l *lister) pages(ctx context.Context, query Query, readAhead bool) iter.Seq2[listAnswer, error] {
	return func(yield func(listAnswer, error) bool) {
		var count tally
		err := l.walk(ctx, query, readAhead, func(answer listAnswer) error {
			if err := l.checkTotal(ctx, query, &count, answer); err != nil {
				return err
			}
			if !yield(answer, nil) {
				return errStopped
			}
			return nil
		})
		if err != nil && !errors.Is(err, errStopped) {
			yield(listAnswer{}, err)
		}
	}
}

// pagingKeys names what to look at when pages leave records out.
func (l *lister) pagingKeys() string {
	const unique = " sorts by something unique, such as the id; also "
	switch l.Paging {
	case PagingNone:
		return l.key("paging")
	case PagingPage:
		return "that " + l.key("query") + unique + l.key("first_page") + " and " + l.key("paging")
	default:
		return "that " + l.key("query") + unique + l.key("paging")
	}
}

func (l *lister) walk(ctx context.Context, query Query, readAhead bool, emit func(listAnswer) error) error {
	pageSize := func() int { return cmp.Or(query.Size, int(l.size.Load())) }
	place, followed, empty := position{size: pageSize()}, map[uint64]bool{}, 0
	for first := true; ; first = false {
		answer, err := l.fetch(ctx, query, place)
		if err != nil {
			return err
		}
		if !answer.decided && slices.Contains([]string{PagingLastID, PagingPage, PagingOffset}, l.Paging) {
			answer.more = len(answer.items) > 0 // a short page proves nothing: the server may cap the size
		}
		if first && !answer.more {
			if err := l.confirmEnd(ctx, query, answer); err != nil {
				return err
			}
		}
		if err := emit(answer); err != nil || !answer.more {
			return err
		}
		if first {
			if numbers, ok := l.numbering(answer); ok {
				numbers.query, numbers.readAhead = query, readAhead
				return numbers.walk(ctx, answer, emit)
			}
		}
		if place, err = l.after(answer); err != nil {
			return err
		}
		place.size = pageSize()
		if empty++; len(answer.items) > 0 {
			empty = 0
		}
		hash := xxhash.Sum64String(cmp.Or(place.value, answer.next))
		if followed[hash] || empty > maxEmptyPages {
			return l.stuck()
		}
		followed[hash] = true
		l.pagingSeen.Store(true)
	}
}

func (l *lister) stuck() error {
	return malformed(l.key("paging")+" and "+l.key("page_param"), "paging does not advance")
}

// after is the position of the page that follows one which has more.
func (l *lister) after(answer listAnswer) (position, error) {
	switch {
	case l.Paging == PagingLastID && len(answer.items) > 0:
		if id := scalar(gjson.Get(answer.items[len(answer.items)-1], l.idPath)); id != "" {
			return position{param: l.pageParam(), value: id}, nil
		}
	case answer.next != "" && l.Paging == PagingCursor:
		return position{param: l.pageParam(), value: answer.next}, nil
	case answer.next != "":
		next, err := answer.url.Parse(answer.next)
		if err != nil || !l.client.sameOrigin(next) {
			return position{}, malformed("api.base_url", "the next page is at another origin")
		}
		return position{url: next}, nil
	}
	return position{}, malformed(l.suggestPaging(answer), "the answer says that more follows, but not where")
}

// confirmEnd keeps wrong paging keys from passing a first page off as the whole list. If the answer had no sign of
// paging, a page of one item must show one.
func (l *lister) confirmEnd(ctx context.Context, query Query, answer listAnswer) error {
	if answer.decided || len(answer.items) < 2 || l.Paging == PagingNone || l.pagingSeen.Load() {
		return nil
	}
	probe, err := l.fetch(ctx, query, position{size: 1})
	if err != nil {
		return err
	}
	// A server that takes no size cannot be made to show paging, so only a full page is suspect.
	if !probe.more && (len(probe.items) == 1 || len(answer.items) >= l.Size || l.SizeParam != "") {
		return malformed(l.suggestPaging(probe)+" and "+l.key("size_param"), "a page that cannot be the last shows no next page")
	}
	l.pagingSeen.Store(probe.more)
	return nil
}

// numbering recognises pages that are selected by position, also behind a link.
func (l *lister) numbering(first listAnswer) (*numbered, bool) {
	numbers := &numbered{lister: l, param: l.pageParam(), byOffset: l.Paging == PagingOffset, firstPage: l.FirstPage, asked: first.asked}
	switch {
	case len(first.items) == 0:
		return nil, false
	case l.Paging == PagingPage || l.Paging == PagingOffset:
		return numbers, true
	case l.Paging != PagingLink && l.Paging != PagingNextURL || l.PagingIn != inQuery:
		return nil, false
	}
	next, err := first.url.Parse(first.next)
	if err != nil {
		return nil, false
	}
	numbers.param = ""
	for name, values := range next.Query() {
		number, err := strconv.Atoi(values[0])
		switch {
		case first.url.Query().Has(name) || name == l.auth.Name:
		case slices.Contains(pageParams, name) && (number == 1 || number == 2):
			numbers.param, numbers.firstPage = name, number-1
		case slices.Contains(offsetParams, name) && number == len(first.items):
			numbers.param, numbers.byOffset = name, true
		case err != nil && len(values[0]) > 8: // a cursor, whatever number stands beside it
			return nil, false
		}
	}
	return numbers, numbers.param != ""
}

var (
	pageParams   = []string{"page", "p", "page[number]", "page_number", "pageNumber", "paged"}
	offsetParams = []string{"offset", "skip", "$skip", "page[offset]", "startAt"}
)
