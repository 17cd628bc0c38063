package api

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// The names that Infer tries, the most common first. In a bound's, {} is the update time's field, and a template may follow "=".
var (
	sizeParams   = []string{"limit", "per_page", "page_size", "pageSize", "perPage", "perpage", "size", "count", "page[size]", "max_results", "maxResults", "$top", "_limit"}
	cursorParams = []string{"cursor", "page_token", "pageToken", "after", "next_cursor", "starting_after", "page[after]", "start_cursor", "next", "continue", "continueToken", "offset", "from"}
	lastIDParams = []string{"starting_after", "after", "since_id", "after_id", "id_after"}
	boundParams  = []string{
		"updated_after", "updated_since", "since", "modified_since", "modified_after", "updated_at_min", "updatedAfter", "updatedSince", "modifiedSince",
		"changed_since", "changed_after", "start_time", "{}__gte", "{}[gte]", "{}_gte", "{}_after", "{}_from", "filter[{}][gte]", "{}", "{}=>={}",
	}
)

// IsPagingParam reports whether a parameter of a pasted URL only selects a page.
func IsPagingParam(name string) bool {
	return slices.Contains(slices.Concat(sizeParams, pageParams, offsetParams, []string{"cursor", "page_token", "pageToken"}), name)
}

type inference struct {
	client *Client
	Dialect
	first listAnswer
}

// Infer works out the dialect of a list by trying it. What it cannot confirm it sets to the choice that is slow but safe.
func (c *Client) Infer(ctx context.Context, auth Auth, path string, query map[string]string) (Dialect, error) {
	in := &inference{client: c, Dialect: DefaultDialect()}
	in.Auth = auth
	l := &in.List
	l.Path, l.Query, l.Order, l.Since, l.Paging, l.Next, l.More, l.SizeParam = path, query, OrderNone, "", PagingNone, "", "", ""
	call, err := in.resource().list.request(Query{}, position{})
	if err == nil {
		err = c.do(ctx, call)
	}
	if err != nil {
		return in.Dialect, err
	}
	l.Items, _ = guessItems(call.answer)
	if in.first, err = in.resource().list.split(call); err != nil {
		return in.Dialect, err
	}
	if len(in.first.items) == 0 {
		return in.Dialect, malformed("", "the list is empty: add a few records to learn from")
	}
	if l.Item, in.Record.ID = guessID(in.first.items[0]); in.Record.ID == "" {
		return in.Dialect, malformed("", "no field of a record looks like an id")
	}
	in.first, _ = in.resource().list.split(call) // the same answer, now unwrapped
	in.stamp()
	in.paging(ctx)
	in.bound(ctx)
	in.get(ctx)
	return in.Dialect, ctx.Err()
}

func (in *inference) resource() *Resource { return in.client.Resource("", in.Dialect, nil) }

// page is empty if the API refuses the request.
func (in *inference) page(ctx context.Context, query Query, place position) listAnswer {
	answer, _ := in.resource().list.fetch(ctx, query, place)
	return answer
}

func (in *inference) id(item string) string { return scalar(gjson.Get(item, in.Record.ID)) }

func (in *inference) stamp() {
	in.Record.Updated = ""
	for _, item := range in.first.items {
		if path, format := guessStamp(item); path != "" && in.Record.Updated == "" {
			in.Record.Updated, in.Record.TimeFormat = path, format
		}
	}
	r := in.resource()
	if r.Stamped() && slices.ContainsFunc(in.first.items, func(item string) bool { return r.Stamp(item).IsZero() }) {
		in.Record.Updated += " || " + strings.NewReplacer("updated", "created", "modified", "created").Replace(in.Record.Updated)
	}
}

func (in *inference) paging(ctx context.Context) {
	l := &in.List
	l.Paging = PagingPage // any style but none sends the size
	small := in.first
	for _, l.SizeParam = range append(slices.Clone(sizeParams), "") {
		if answer := in.page(ctx, Query{}, position{size: 1}); len(answer.items) == 1 && len(in.first.items) > 1 {
			small = answer
			break
		}
	}
	size := len(small.items)
	for l.Size = 100; l.SizeParam != "" && l.Size > 10 && len(in.page(ctx, Query{}, position{size: l.Size}).items) == 0; {
		l.Size /= 2 // some servers refuse a size that others would cap
	}
	paging, next, more := guessNext(small)
	l.Next, l.More = next, more
	// advances reports whether a parameter leads to what follows the small page.
	advances := func(param, value string) bool {
		answer := in.page(ctx, Query{}, position{param: param, value: value, size: size})
		if len(answer.items) == 0 || in.id(answer.items[0]) == in.id(small.items[0]) {
			return false
		}
		return size >= len(in.first.items) || in.id(answer.items[0]) == in.id(in.first.items[size])
	}
	if l.Paging = PagingPage; paging == PagingLink || paging == PagingNextURL {
		l.Paging = paging
		return
	}
	for _, style := range []struct {
		paging string
		params []string
		value  string
	}{
		{PagingCursor, cursorParams, scalar(gjson.Get(small.envelope, next))}, {PagingPage, pageParams, "1"}, {PagingPage, pageParams, "2"},
		{PagingOffset, append(slices.Clone(offsetParams), "start"), strconv.Itoa(size)}, {PagingLastID, lastIDParams, in.id(small.items[size-1])},
	} {
		if i := slices.IndexFunc(style.params, func(param string) bool { return style.value != "" && advances(param, style.value) }); i >= 0 {
			l.Paging, l.PageParam, l.FirstPage = style.paging, style.params[i], 1-oneIf(style.paging == PagingPage && style.value == "1")
			return
		}
	}
	l.Paging = PagingNone
}

// bound looks for a parameter that lets the newest record through, and nothing from the future.
func (in *inference) bound(ctx context.Context) {
	r, l := in.resource(), &in.List
	if !r.Stamped() {
		return
	}
	newest := r.Stamp(slices.MaxFunc(in.first.items, func(a, b string) int { return r.Stamp(a).Compare(r.Stamp(b)) }))
	field, _, _ := strings.Cut(in.Record.Updated, " ")
	for _, name := range boundParams {
		name, l.BoundTemplate, _ = strings.Cut(name, "=")
		l.Since = strings.ReplaceAll(name, "{}", field)
		for _, l.BoundFormat = range slices.Compact([]string{in.Record.TimeFormat, FormatRFC3339}) {
			answer, err := in.resource().list.fetch(ctx, Query{From: time.Now().Add(72 * time.Hour)}, position{size: l.Size})
			if err == nil && len(answer.items) == 0 && len(in.page(ctx, Query{From: newest.Add(-24 * time.Hour)}, position{size: l.Size}).items) > 0 {
				in.order(ctx)
				return
			}
		}
	}
	l.Since, l.BoundTemplate, l.BoundFormat = "", "", FormatRFC3339
}

// order needs more than rising stamps, which a list in order of creation shows too until something is edited.
func (in *inference) order(ctx context.Context) {
	ordered := in.Dialect
	ordered.List.Order = OrderUpdated
	records, _, err := (&checker{Resource: in.client.Resource("", ordered, nil)}).some(ctx, Query{}, 3)
	var created []string
	for _, record := range records {
		eachField(gjson.Parse(record.JSON), 1, func(_, name string, value gjson.Result) {
			if folded(name) == "createdat" || folded(name) == "created" {
				created = append(created, scalar(value))
			}
		})
	}
	if err == nil && len(records) >= 20 && !slices.IsSorted(created) && !records[0].Stamp.Equal(records[len(records)-1].Stamp) {
		in.List.Order = OrderUpdated
	}
}

func (in *inference) get(ctx context.Context) {
	// The first and the last, since an id and a number often agree for one of them.
	items := []string{in.first.items[0], in.first.items[len(in.first.items)-1]}
	for _, field := range []string{"number", "id", "iid", "key", "slug", "name"} {
		paths := []string{"{list}/{" + field + "}", "{list}/{" + field + "}/"}
		if stem, ok := strings.CutSuffix(in.List.Path, ".json"); ok {
			paths = []string{stem + "/{" + field + "}.json"}
		}
		for _, in.Get.Path = range paths {
			if in.unwrapGet(ctx, items[0]) && !slices.ContainsFunc(items, func(item string) bool { return !in.gets(ctx, item) }) {
				return
			}
		}
	}
	in.Get, in.List.Thin = Get{}, false
}

// unwrapGet finds where a GET's answer has the record.
func (in *inference) unwrapGet(ctx context.Context, item string) bool {
	address := in.resource().Address(in.id(item), item)
	u, err := in.client.resolve(address, nil)
	if err != nil || address == "" {
		return false
	}
	call := &call{auth: in.Auth, method: "GET", url: u, header: in.client.header(nil)}
	if in.client.do(ctx, call) != nil {
		return false
	}
	in.Get.Item = guessWrapper(call.answer, in.Record.ID, in.id(item))
	return true
}

func (in *inference) gets(ctx context.Context, item string) bool {
	r := in.resource()
	record, err := r.Get(ctx, in.id(item), r.Address(in.id(item), item), false)
	in.List.Thin = in.List.Thin || err == nil && len(differingFields(item, record.JSON)) > 0
	return err == nil
}
