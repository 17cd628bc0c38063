package probe

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/apimirror/apimirror/api"
	"github.com/apimirror/apimirror/api/read"
)

func (c *checker) checkPaging(ctx context.Context) {
	if c.resource.Lister.Single {
		return
	}
	c.checkLinkFlag(ctx)
	finding := c.tryPaging(ctx)
	if finding.Grade == Fail && !c.frugal { // the search for advice could use up the requests, and take the failure with it
		finding.Text += c.workingPaging(ctx)
	}
	c.findings = append(c.findings, finding)
}

// checkLinkFlag makes sure that the attribute which ends a list is there.
func (c *checker) checkLinkFlag(ctx context.Context) {
	lister := c.resource.Lister
	path := strings.TrimPrefix(lister.More, "!")
	if !strings.HasPrefix(path, api.FromLink) {
		return
	}
	answer, err := lister.Fetch(ctx, c.base, read.Position{Size: 1})
	if err == nil && answer.Next != "" && !answer.Find(path).Exists() {
		c.say(Fail, "the Link to the next page has no attribute %q (check list.more)", strings.TrimPrefix(path, api.FromLink))
	}
}

// tryPaging reads the start of the list again in small pages, which must give the same records.
func (c *checker) tryPaging(ctx context.Context) Finding {
	lister := c.resource.Lister
	records := c.sample.records
	if lister.Paging == api.PagingNone {
		return c.tryOnePage(ctx)
	}
	if len(records) < 3 {
		return Findingf(Note, "there are too few records to try paging")
	}
	size := min(len(records)/3, 5)
	pages := 8
	if c.frugal {
		pages = 4
	}
	small, err := c.list(ctx, api.Query{Size: size}, pages)
	missed := slices.ContainsFunc(records[:3*size], small.lacks)
	endedEarly := small.whole && len(small.records) < len(records)
	mayStartEarlier := lister.Paging == api.PagingPage && lister.FirstPage > 0
	switch {
	case err != nil:
		return Findingf(Fail, "paging: %v", err)
	case missed || endedEarly:
		return Findingf(Fail, "small pages give other records than large ones (check %s, list.page_param and list.more)", lister.PagingKeys())
	case mayStartEarlier && hasPageBefore(ctx, c.resource, c.base, lister.PageParamName(), lister.FirstPage):
		return Findingf(Fail, "there is a page before the first (check list.first_page, which should perhaps be %d)", lister.FirstPage-1)
	case c.sample.whole:
		return Findingf(Pass, "paging advances and ends")
	default:
		return Findingf(Pass, "paging advances, over the %d pages tried", c.pages())
	}
}

// tryOnePage looks for a cursor in a list that is said to have no pages. Reading the list has looked for links.
func (c *checker) tryOnePage(ctx context.Context) Finding {
	lister := c.resource.Lister
	answer, err := lister.Fetch(ctx, c.base, read.Position{})
	if paging, _, _ := read.NextPageSigns(answer); err == nil && paging == api.PagingCursor {
		return Findingf(Fail, "the answer points to a next page (check %s)", lister.SuggestPaging(answer))
	}
	return Findingf(Note, "no paging: the %d records of one answer count as all; if the API has pages, set list.paging, and list.total to prove it", len(c.sample.records))
}

// hasPageBefore reports whether the page before a given one has records of its own. Many APIs that count from 1 answer for
// page 0 too: with page 1, or with the whole list.
func hasPageBefore(ctx context.Context, r *read.Resource, base api.Query, param string, number int) bool {
	ids := func(number int) ([]string, error) {
		place := read.Position{Param: param, Value: strconv.Itoa(number), Numeric: true, Size: 1}
		answer, err := r.Lister.Fetch(ctx, base, place)
		var ids []string
		for _, item := range answer.Items {
			ids = append(ids, r.Decode(item, answer.Began).Key)
		}
		return ids, err
	}
	before, err := ids(number - 1)
	if err != nil || len(before) == 0 {
		return false
	}
	given, err := ids(number)
	if err != nil && !read.PastTheEnd(err) {
		return false
	}
	return len(given) == 0 || !slices.Contains(before, given[0])
}

// blamesPaging reports whether an error points to the paging keys.
func blamesPaging(err error) bool {
	failure, ok := errors.AsType[*api.Error](err)
	return ok && strings.Contains(failure.Key, "list.paging")
}

// pagingWorks reports whether the check of paging would pass.
func pagingWorks(ctx context.Context, r *read.Resource, base api.Query) bool {
	c := &checker{resource: r, base: base}
	var err error
	c.sample, err = c.list(ctx, api.Query{}, samplePages)
	return err == nil && c.tryPaging(ctx).Grade != Fail
}

// workingPaging works the paging out as init does. It names the keys to change only if the check passes with them, so
// that following the advice cannot lead back here.
func (c *checker) workingPaging(ctx context.Context) string {
	if lister := c.resource.Lister; lister.GraphQL != "" || lister.Holds(api.PageNumber) { // no usual parameter would be heeded
		return ""
	}
	found, ok := inferPaging(ctx, c.resource, c.base)
	if !ok {
		return ""
	}
	// Keeping the size comes first: a short list cannot show which parameter sets it.
	for _, withoutSize := range []bool{false, true} {
		var changes []string
		trial := c.variant(func(list *api.List) { changes = adoptPaging(list, found, withoutSize) })
		if len(changes) > 0 && pagingWorks(ctx, trial.resource, c.base) {
			return "; it works with " + strings.Join(changes, ", ")
		}
	}
	return ""
}

// adoptPaging gives a list the paging that was found, and returns the changes as they would be written in the file.
func adoptPaging(list *api.List, found api.List, withoutSize bool) (changes []string) {
	adopt := func(key string, field *string, value string) {
		if value != "" && value != *field { // to have found nothing is no reason to remove a key
			*field = value
			changes = append(changes, fmt.Sprintf("list.%s = %q", key, value))
		}
	}
	adopt("paging", &list.Paging, found.Paging)
	adopt("size_param", &list.SizeParam, found.SizeParam)
	adopt("next", &list.Next, found.Next)
	adopt("more", &list.More, found.More)
	if found.PageParam != list.PageParamName() {
		adopt("page_param", &list.PageParam, found.PageParam)
	}
	if found.Paging == api.PagingPage && found.FirstPage != list.FirstPage {
		list.FirstPage = found.FirstPage
		changes = append(changes, fmt.Sprintf("list.first_page = %d", found.FirstPage))
	}
	sizeWasDropped := found.SizeParam == "" && list.SizeParam != "" && found.Total != "" // see dropSizeIfItHarms
	if withoutSize && sizeWasDropped {
		list.SizeParam = ""
		changes = append(changes, `list.size_param = ""`)
		adopt("total", &list.Total, found.Total)
	}
	return changes
}
