package probe

import (
	"context"

	"github.com/apimirror/apimirror/api"
	"github.com/apimirror/apimirror/api/read"
)

// measuredPages bounds what is read of a list with no count, only to learn its length.
const measuredPages = 3

// Size is how long an owner's lists are together, as far as a check can tell.
type Size struct {
	Records int
	Pages   int
	AtLeast bool // one has no count, and was not read to its end
}

// Plus is the size of both.
func (s Size) Plus(other Size) Size {
	return Size{
		Records: s.Records + other.Records,
		Pages:   s.Pages + other.Pages,
		AtLeast: s.AtLeast || other.AtLeast,
	}
}

func sizeOf(r *read.Resource, s sample) Size {
	records := max(len(s.records), s.total)
	perPage := max(1, r.PageSize())
	switch {
	case r.Lister.Paging == api.PagingNone:
		perPage = max(1, records)
	case !s.whole: // the server may give less than it is asked for
		perPage = min(perPage, max(1, s.largest))
	}
	return Size{
		Records: records,
		Pages:   max(1, (records+perPage-1)/perPage),
		AtLeast: !s.whole && s.total == 0,
	}
}

// Measure finds the size of an owner's lists with few requests. It also returns the records that it saw.
func Measure(ctx context.Context, r *read.Resource, owner api.Owner) (size Size, records []api.Record, err error) {
	pages := measuredPages
	if r.HasCount() {
		pages = 1
	}
	for _, each := range r.Lister.Variants() {
		c := &checker{resource: r, base: api.Query{Owner: owner, Each: each}}
		listed, err := c.list(ctx, api.Query{}, pages)
		if err == nil && !listed.whole && r.Lister.CountPath != "" {
			listed.total, _, err = r.Count(ctx, c.base)
		}
		if err != nil {
			return Size{}, nil, err
		}
		size = size.Plus(sizeOf(r, listed))
		records = append(records, listed.records...)
	}
	return size, records, nil
}
