package probe

import (
	"context"
	"time"

	"github.com/apimirror/apimirror/api"
	"github.com/apimirror/apimirror/api/read"
)

// checker tries one list, and collects what it finds.
type checker struct {
	resource *read.Resource
	base     api.Query // the owner and the values of list.each
	scrub    func(record string) string
	sample   sample
	others   Size // of the lists of list.each that are not the sample
	// dependable are the sample's records that a bound has to treat by their time: it is their own, and they are in place.
	dependable []api.Record
	findings   []Finding

	frugal    bool     // few requests are allowed, so each try is small
	leftOut   []string // the tries that were held back
	stoppedBy error    // why the last of them was
}

// Check tries the dialect against the live API, with reads only. It also returns the records that it saw, and the list's
// size. scrub gives what would be stored of a record.
func Check(ctx context.Context, r *read.Resource, owner api.Owner, overlap time.Duration, scrub func(record string) string) ([]Finding, []api.Record, Size) {
	c := &checker{resource: r, base: api.Query{Owner: owner}, scrub: scrub, frugal: mustBeFrugal(ctx)}
	var err error
	if reason := heldBack(ctx, func() { err = c.sampleEach(ctx) }); reason != nil {
		return []Finding{LeftOut(reason, "the list, or anything else")}, nil, Size{}
	}
	if err != nil {
		c.failList(ctx, err)
		return c.findings, nil, Size{}
	}
	c.say(Pass, "the list answers")
	isEmpty := len(c.sample.records) == 0
	if isEmpty {
		c.try(ctx, "list.items_optional", c.checkOptionalItems)
		c.say(Note, "%s, so nothing else can be checked: add a few records and run check again", c.emptiness())
	} else if c.checkRecords() {
		c.checkTimes(overlap)
		c.try(ctx, "the filter by parent", c.checkParentFilter)
		c.try(ctx, "paging", c.checkPaging)
		c.checkCap()
		c.try(ctx, "the count", c.checkTotal)
		c.try(ctx, "the filter by time", func(ctx context.Context) { c.tryInherited(func() { c.checkBound(ctx) }) })
		c.try(ctx, "the count", c.checkCountPath)
		c.try(ctx, "the GET and a second read", c.checkContent)
		c.try(ctx, "the range", c.checkRange)
		c.try(ctx, "the sync token", c.checkToken)
	}
	c.try(ctx, "the list of deletions", c.checkDeletions)
	// These find no failure, so they get the requests that are left.
	c.try(ctx, "a wrong token", c.checkWrongToken)
	if r.Parent == nil || !isEmpty { // many parents have no nested records, and the caller tries the next
		c.try(ctx, "the search for hidden records", c.checkHiddenRecords)
	}
	if len(c.leftOut) > 0 {
		c.findings = append(c.findings, LeftOut(c.stoppedBy, c.leftOut...))
	}
	c.noteLimits()
	return c.findings, c.sample.records, sizeOf(r, c.sample).Plus(c.others)
}

// sampleEach tries the list for each value of list.each, and keeps the longest as the sample.
func (c *checker) sampleEach(ctx context.Context) error {
	var ofLongest api.Query
	for i, each := range c.resource.Lister.Variants() {
		c.base.Each = each
		listed, err := c.list(ctx, api.Query{}, c.pages())
		if err != nil {
			return err
		}
		other := listed
		if i == 0 || len(listed.records) > len(c.sample.records) {
			other = c.sample
			c.sample = listed
			ofLongest = c.base
		}
		if i > 0 {
			c.others = c.others.Plus(sizeOf(c.resource, other))
		}
	}
	c.base = ofLongest
	return nil
}

func (c *checker) emptiness() string {
	if c.resource.Traits().Start.IsZero() {
		return "the list is empty"
	}
	return "the part of the list that was read has no record since `start`"
}

func (c *checker) say(grade Grade, format string, args ...any) {
	c.findings = append(c.findings, Findingf(grade, format, args...))
}

func (c *checker) list(ctx context.Context, query api.Query, pages int) (sample, error) {
	query.Owner = c.base.Owner
	query.Each = c.base.Each
	query.InOrder = c.frugal                                                     // a page that is requested ahead may not be needed
	if window := c.resource.Traits().Window; window > 0 && query.From.IsZero() { // the first windows may well be empty
		query.From = c.now().Add(-sampleWindows * window).Truncate(time.Hour)
	}
	return readSample(ctx, c.resource, query, pages)
}

func (c *checker) now() time.Time { return c.resource.Client.Clock.At(time.Now()) }

// variant is a checker of the same list, described in another way.
func (c *checker) variant(change func(*api.List)) *checker {
	r := c.resource
	dialect := r.Dialect
	dialect.List = withOwnQuery(dialect.List)
	change(&dialect.List)
	return &checker{resource: read.NewResource(r.Client, r.Name, dialect, r.Parent), base: c.base, scrub: c.scrub, frugal: c.frugal}
}

func (c *checker) failList(ctx context.Context, err error) {
	advice := c.windowAdvice(ctx, err)
	if blamesPaging(err) {
		c.checkLinkFlag(ctx)
		advice = c.workingPaging(ctx)
	} else if c.resource.Lister.GraphQL != "" && api.KindOf(err) == api.Refused {
		advice += " (check list.graphql and list.variables)"
	}
	c.say(Fail, "the list: %v%s", advise(err, c.resource.Dialect, ""), advice)
}

// noteLimits says which parts of the promise this API weakens.
func (c *checker) noteLimits() {
	r := c.resource
	switch {
	case r.Parent != nil:
		c.say(Note, "nested: a change that touches neither the parent nor a webhook waits for its list's turn, unless the resource has its own `poll`")
	case r.Traits().NewestFirst:
		c.say(Note, "no filter by time: a poll stops at the changes that it knows, so a delete with no event waits for the audit")
	case !r.Bounded() && !r.Traits().Tokened && !r.Lister.Single:
		c.say(Note, "no filter by time: every poll reads the whole list, so unless `poll` is set, a long one is polled less often")
	}
	if start := r.Traits().Start; !start.IsZero() {
		c.say(Note, "start: records that last changed before %s are not read", start.Format(time.RFC3339))
	}
	if len(r.Dialect.Record.KeyPaths()) == 0 && !r.Lister.Single {
		c.say(Note, "no key: an edit adds a row, the old one goes like a deleted record, and equal records share a row")
	}
	if !r.Stamped() {
		c.say(Note, "no update time: the latest read wins, so a lagging replica can show an older version until the next read")
	}
	if !r.CanGet() && !r.Lister.Single {
		c.say(Note, "no GET: a delete takes an event and a full read, or two full reads")
	}
}
