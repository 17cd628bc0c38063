package sandbox

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"sort"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/apimirror/apimirror/api"
)

// view is a list as one request sees it: in order of update, or else newest created first.
type view struct {
	api.List
	records     []*Record
	from, until time.Time
}

func (v view) ordered() bool { return v.Order == api.OrderUpdated }

func (v view) at(i int) *Record {
	if v.ordered() {
		return v.records[i]
	}
	return v.records[len(v.records)-1-i]
}

// after is the index that follows a record, which may be gone by now.
func (v view) after(last *Record) int {
	return sort.Search(len(v.records), func(i int) bool {
		if v.ordered() {
			return byStamp(v.at(i), last) > 0
		}
		return byCreation(v.at(i), last) < 0
	})
}

func (v view) admits(r *Record) bool {
	return (r.Stamp.After(v.from) || v.BoundInclusive && r.Stamp.Equal(v.from)) && (v.until.IsZero() || r.Stamp.Before(v.until))
}

func (p *Provider) list(c *collection, isFeed bool, r request, header http.Header) (int, string) {
	v := view{List: p.dialect.List, records: c.byStamp}
	if isFeed {
		v.List = api.DefaultFeed(api.Dialect{List: v.List}, api.DefaultEnvelope()).List
	}
	if !v.ordered() {
		v.records = c.byCreate
	}
	param := cmp.Or(v.PageParam, map[string]string{api.PagingLastID: "starting_after", api.PagingLink: "page", api.PagingNextURL: "token"}[v.Paging], v.Paging)
	place, since := r.param(v.PagingIn, param), r.param(v.BoundIn, v.Since)
	size, _ := strconv.Atoi(r.param(v.PagingIn, v.SizeParam)) // 0 if there is none
	size = min(cmp.Or(size, 20), p.options.Cap)
	start, skip := 0, 0
	switch number, _ := strconv.Atoi(place); {
	case v.Paging == api.PagingNone:
		size = len(v.records)
	case place == "":
	case v.Paging == api.PagingOffset:
		skip = number
	case v.Paging == api.PagingPage || v.Paging == api.PagingLink:
		skip = max(0, number-v.FirstPage) * size
	case v.Paging == api.PagingLastID && c.live[place] != nil:
		start = v.after(c.live[place])
	case v.Paging == api.PagingLastID || !gjson.Valid(place) || v.CursorAlone && since != "" || p.happens(p.faults.ExpiredCursors):
		return failure(http.StatusBadRequest)
	default:
		cursor := gjson.Parse(place)
		start = v.after(&Record{ID: cursor.Get("id").Str, Stamp: cursor.Get("at").Time(), created: int(cursor.Get("n").Int())})
		since = cursor.Get("since").Str
	}
	for text, bound := range map[*string]*time.Time{&since: &v.from, new(r.param(v.BoundIn, v.Until)): &v.until} {
		var err error
		if *text != "" {
			prefix, suffix, _ := strings.Cut(v.BoundTemplate, "{}")
			if *bound, err = parseTime(strings.TrimSuffix(strings.TrimPrefix(*text, prefix), suffix), v.BoundFormat, v.BoundZone); err != nil {
				return failure(http.StatusBadRequest)
			}
		}
	}
	page, more := v.page(start, skip, size)
	next := ""
	if more {
		last := page[len(page)-1]
		next = encode(Fields{"id": last.ID, "at": last.Stamp, "n": last.created, "since": since})
	}
	link := func(value string) string {
		query := r.URL.Query()
		query.Set(param, value)
		return (&url.URL{Scheme: "http", Host: r.Host, Path: r.URL.Path, RawQuery: query.Encode()}).String()
	}
	if more && v.Paging == api.PagingNextURL {
		next = link(next)
	} else if more && v.Paging == api.PagingLink {
		header.Set("Link", fmt.Sprintf(`<%s>; rel="next"`, link(strconv.Itoa(v.FirstPage+skip/size+1))))
	}
	return http.StatusOK, p.envelope(v, page, more, next)
}

func (v view) page(start, skip, size int) (page []*Record, more bool) {
	if v.ordered() {
		start = max(start, sort.Search(len(v.records), func(i int) bool { return !v.at(i).Stamp.Before(v.from) }))
	}
	if v.from.IsZero() && v.until.IsZero() {
		start, skip = start+skip, 0
	}
	for i := start; i < len(v.records); i++ {
		switch r := v.at(i); {
		case !v.admits(r):
		case skip > 0:
			skip--
		case len(page) == size:
			return page, true
		default:
			page = append(page, r)
		}
	}
	return page, false
}

func (p *Provider) envelope(v view, page []*Record, more bool, next string) string {
	items := make([]string, len(page))
	for i, record := range page {
		if items[i] = record.JSON; v.Thin {
			items[i] = gjson.Get(record.JSON, "{"+p.dialect.Record.ID+","+p.dialect.Record.Updated+"}").Raw
		}
		items[i] = wrap(v.Item, items[i])
	}
	list := "[" + strings.Join(items, ",") + "]"
	if v.Items == "" {
		return list
	}
	document := set("{}", v.Items, "@")
	if v.More != "" {
		document = set(document, v.More, more)
	}
	if more && slices.Contains([]string{api.PagingCursor, api.PagingNextURL}, v.Paging) {
		document = set(document, v.Next, next)
	}
	return strings.Replace(document, `"@"`, list, 1)
}
