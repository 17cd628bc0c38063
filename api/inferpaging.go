package api

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// The names that Infer tries, the most common first. In a sort, {} is the id's field.
var (
	sizeParams   = []string{"limit", "per_page", "page_size", "pageSize", "perPage", "perpage", "size", "count", "page[size]", "max_results", "maxResults", "$top", "_limit"}
	cursorParams = []string{"cursor", "page_token", "pageToken", "after", "next_cursor", "starting_after", "page[after]", "start_cursor", "next", "continue", "continueToken", "offset", "from"}
	lastIDParams = []string{"starting_after", "after", "since_id", "after_id", "id_after"}
	sorts        = []map[string]string{
		{"sort": "{}"}, {"ordering": "{}"}, {"orderby": "{}", "order": "asc"}, {"order": "{}", "direction": "asc"}, {"order_by": "{}", "sort": "asc"},
		{"sort": "{}", "direction": "asc"}, {"sort_by": "{}", "sort_order": "asc"}, {"sortBy": "{}"}, {"order_by": "{}"}, {"_sort": "{}"}, {"$orderby": "{}"},
	}
	sortParam = regexp.MustCompile(`(?i)sort|order`)
)

// IsPagingParam reports whether a parameter of a pasted URL only selects a page.
func IsPagingParam(name string) bool {
	return slices.Contains(slices.Concat(sizeParams, pageParams, offsetParams, []string{"cursor", "page_token", "pageToken"}), name)
}

// sortByID looks for a unique order, since ties make numbered pages skip records. It keeps one that the user chose, and one
// by update time.
func (in *inference) sortByID(ctx context.Context) {
	r, given := in.resource(), in.List.Query
	byID := func(a, b string) int { return strings.Compare(in.id(a), in.id(b)) }
	if r.decode(in.first.items[0], in.first.began).Integer {
		byID = func(a, b string) int { return cmp.Or(len(in.id(a))-len(in.id(b)), strings.Compare(in.id(a), in.id(b))) }
	}
	first, last := r.Stamp(in.first.items[0]), r.Stamp(in.first.items[len(in.first.items)-1])
	byUpdate := first.Before(last) && slices.IsSortedFunc(in.first.items, func(a, b string) int { return r.Stamp(a).Compare(r.Stamp(b)) })
	if byUpdate || slices.IsSortedFunc(in.first.items, byID) || slices.ContainsFunc(slices.Collect(maps.Keys(given)), sortParam.MatchString) {
		return
	}
	for _, sort := range sorts {
		in.List.Query = map[string]string{}
		maps.Copy(in.List.Query, given)
		for name, value := range sort {
			in.List.Query[name] = strings.ReplaceAll(value, "{}", in.Record.ID)
		}
		if answer := in.page(ctx, Query{}, position{}); len(answer.items) == len(in.first.items) && slices.IsSortedFunc(answer.items, byID) {
			in.first = answer
			return
		}
	}
	in.List.Query = given
}

func (in *inference) paging(ctx context.Context) {
	l := &in.List
	l.Paging = PagingPage // any style but none sends the size
	small := in.size(ctx)
	paging, next, more := guessNext(small)
	l.Next, l.More, l.Total = next, more, guessTotal(small)
	if paging == PagingLink || paging == PagingNextURL {
		l.Paging = paging
		return
	}
	size, offsets := len(small.items), append(slices.Clone(offsetParams), "start")
	styles := []struct {
		paging string
		params []string
		value  string
	}{
		{PagingCursor, cursorParams, scalar(small.find(next))}, {PagingPage, pageParams, "1"}, {PagingPage, pageParams, "2"},
		{PagingOffset, offsets, strconv.Itoa(size)}, {PagingLastID, lastIDParams, in.id(small.items[size-1])},
	}
	// A parameter should lead to the item after the small page. Failing that, to any other: the order may have ties.
	// In a list that has no other, it should lead to nothing.
	others := func(answer listAnswer) bool {
		return len(answer.items) > 0 && in.id(answer.items[0]) != in.id(small.items[0])
	}
	follows := func(answer listAnswer) bool {
		return others(answer) && (size >= len(in.first.items) || in.id(answer.items[0]) == in.id(in.first.items[size]))
	}
	ends := func(answer listAnswer) bool { return size >= len(in.first.items) && len(answer.items) == 0 }
	answers := map[position]listAnswer{}
	for _, advances := range []func(listAnswer) bool{follows, others, ends} {
		for _, style := range styles {
			for _, param := range style.params {
				place := position{param: param, value: style.value, size: size}
				if _, tried := answers[place]; !tried {
					answers[place] = in.pageOr(ctx, place, small)
				}
				if advances(answers[place]) {
					l.Paging, l.PageParam, l.FirstPage = style.paging, param, 1-oneIf(style.paging == PagingPage && style.value == "1")
					return
				}
			}
		}
	}
	l.Paging = PagingNone
}

// pageOr gives first for a place that the API refuses. A refusal of the second page, where it takes the first, is the list's end.
func (in *inference) pageOr(ctx context.Context, place position, first listAnswer) listAnswer {
	if place.value == "" {
		return first
	}
	answer, err := in.resource().list.fetch(ctx, Query{}, place)
	if one := (position{param: place.param, value: "1", size: place.size}); err != nil && (place.value != "2" || !pastTheEnd(err) || len(in.page(ctx, Query{}, one).items) == 0) {
		return first
	}
	return answer
}

// size finds the page size's parameter and its limit. It returns the smallest first page that it could get.
func (in *inference) size(ctx context.Context) listAnswer {
	l, small := &in.List, in.first
	for _, l.SizeParam = range append(slices.Clone(sizeParams), "") {
		if answer := in.page(ctx, Query{}, position{size: 1}); len(answer.items) == 1 && len(in.first.items) > 1 {
			small = answer
			break
		}
	}
	for l.Size = 100; l.SizeParam != "" && l.Size > 10 && len(in.page(ctx, Query{}, position{size: l.Size}).items) == 0; {
		l.Size /= 2 // some servers refuse a size that others would cap
	}
	return small
}
