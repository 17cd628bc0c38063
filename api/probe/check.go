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
}

// Check tries the dialect against the live API, with reads only. It also returns the records that it saw, and the list's
// size. scrub gives what would be stored of a record.
func Check(ctx context.Context, r *read.Resource, owner api.Owner, overlap time.Duration, scrub func(record string) string) ([]Finding, []api.Record, Size) {
	c := &checker{resource: r, base: api.Query{Owner: owner}, scrub: scrub}
	if !c.sampleEach(ctx) {
		return c.findings, nil, Size{}
	}
	c.say(Pass, "the list answers")
	if r.Parent == nil && ignoresToken(ctx, r, c.base) {
		c.say(Note, "the list is the same with no token and with a wrong one, so this may be only its public part (check %s)", r.Dialect.Auth.Settings())
	}
	isEmpty := len(c.sample.records) == 0
	if r.Parent == nil || !isEmpty { // many parents have no nested records, and the caller tries the next
		c.checkHiddenRecords(ctx)
	}
	if isEmpty {
		c.checkOptionalItems(ctx)
		c.say(Note, "%s, so nothing else can be checked: add a few records and run check again", c.emptiness())
	} else if c.checkRecords() {
		c.checkTimes(overlap)
		c.checkParentFilter(ctx)
		c.checkPaging(ctx)
		c.checkCap()
		c.checkTotal(ctx)
		c.checkToken(ctx)
		c.tryInherited(func() { c.checkBound(ctx) })
		c.checkRange(ctx)
		c.checkCountPath(ctx)
		c.checkContent(ctx)
	}
	c.checkDeletions(ctx)
	c.noteLimits()
	return c.findings, c.sample.records, sizeOf(r, c.sample).Plus(c.others)
}

// sampleEach tries the list for each value of list.each, and keeps the longest as the sample. It is false if one fails.
func (c *checker) sampleEach(ctx context.Context) bool {
	var ofLongest api.Query
	for i, each := range c.resource.Lister.Variants() {
		c.base.Each = each
		listed, err := c.list(ctx, api.Query{}, samplePages)
		if err != nil {
			c.failList(ctx, err)
			return false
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
	return true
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
	return &checker{resource: read.NewResource(r.Client, r.Name, dialect, r.Parent), base: c.base, scrub: c.scrub}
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
