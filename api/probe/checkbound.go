package probe

import (
	"context"
	"slices"
	"sort"
	"time"

	"github.com/apimirror/apimirror/api"
	"github.com/apimirror/apimirror/api/read"
)

// beyondAnyZone is further than a wrong time zone can move a bound.
const beyondAnyZone = 72 * time.Hour

// slackFor is how far past a record a bound may still list it. One that is a little generous does no harm.
func slackFor(tick time.Duration) time.Duration { return max(2*tick, time.Minute) }

// presence is whether a list has a record.
type presence int

const (
	unsure presence = iota // the list failed or is too long to tell, or the record has changed meanwhile
	listed
	leftOut
)

// checkBound finds out whether the bound filters, and exactly where it is told to.
func (c *checker) checkBound(ctx context.Context) {
	r := c.resource
	if !r.Bounded() {
		return
	}
	future, err := c.list(ctx, api.Query{From: c.now().Add(beyondAnyZone)}, 1)
	if err != nil {
		c.say(Fail, `the bound: %v (check list.since and list.bound_format; "2006-01-02T15:04:05Z07:00" sends whole seconds)%s`, err, c.ageAdvice(ctx))
		return
	}
	if future.has(c.sample.records[0]) {
		c.say(Fail, `the bound does not filter: the API ignores it (check list.since, list.bound_in and list.bound_format, or set list.since = "")`)
		return
	}
	if len(c.dependable) == 0 {
		c.say(Pass, "the filter by time works")
		return
	}
	byAge := slices.SortedFunc(slices.Values(c.dependable), byStamp)
	if !r.Ordered() { // only the newest are sure to be within the pages read
		byAge = byAge[max(0, len(byAge)-20):]
	}
	pivots := read.Spread(byAge)
	if c.frugal {
		pivots = pivots[len(pivots)-1:]
	}
	for _, pivot := range pivots {
		if !c.checkLowerBound(ctx, pivot) || !c.checkUpperBound(ctx, pivot) {
			return
		}
	}
	c.say(Pass, "the filter goes by update time, in the right zone")
}

func (c *checker) lookFor(ctx context.Context, wanted api.Record, query api.Query) presence {
	pages := samplePages
	if c.resource.Ordered() { // the record comes near the start
		pages = c.pages()
	}
	s, err := c.list(ctx, query, pages)
	record, found := s.find(wanted.Key)
	passedIt := c.resource.Ordered() && len(s.records) > 0 && s.records[len(s.records)-1].Stamp.After(wanted.Stamp)
	switch {
	case found && record.Stamp.Equal(wanted.Stamp):
		return listed
	case !found && err == nil && (s.whole || passedIt):
		return leftOut
	default:
		return unsure
	}
}

// checkLowerBound reports whether a bound at a record's time lists it, and a later one does not.
func (c *checker) checkLowerBound(ctx context.Context, pivot api.Record) bool {
	from := func(shift time.Duration) presence {
		return c.lookFor(ctx, pivot, api.Query{From: pivot.Stamp.Add(shift)})
	}
	slack := slackFor(c.resource.Tick())
	atItsTime := from(0)
	if atItsTime != leftOut && from(slack) != listed {
		return true
	}
	if atItsTime == leftOut && from(-slack) == listed {
		advice := "check that list.since goes by update and not by creation; if it does, the API rounds, and list.bound_format needs fewer digits"
		if c.resource.Lister.BoundInclusive {
			advice = "set list.bound_inclusive = false"
		}
		c.say(Fail, "a record at the very time of the filter is left out (%s)", advice)
		return false
	}
	off := zoneError(func(shift time.Duration) bool { return from(shift+slack) == listed })
	if off == 0 {
		c.say(Fail, "the filter by time does not go by the records' update time (check list.since, list.bound_format and record.updated)")
		return false
	}
	_, sentOffset := pivot.Stamp.In(c.resource.Lister.Bounds.Zone).Zone()
	rightZone := time.FixedZone("", sentOffset+int(off.Seconds()))
	c.say(Fail, "the filter by time is %s off against the records' update times (check list.bound_zone, which should perhaps be a zone at UTC%s; else list.bound_format and record.time_zone)",
		off, pivot.Stamp.In(rightZone).Format("-07:00"))
	return false
}

// zoneError finds the shift of a bound at which a record stops being listed, or 0 if no time zone explains it.
func zoneError(isListed func(shift time.Duration) bool) time.Duration {
	// Zones differ by quarters of an hour, within a day either way.
	const step = 15 * time.Minute
	const steps = int(2 * 24 * time.Hour / step)
	shift := func(i int) time.Duration { return time.Duration(i-steps/2) * step }
	edge := sort.Search(steps, func(i int) bool { return !isListed(shift(i)) })
	if edge == 0 || edge == steps {
		return 0
	}
	return shift(edge)
}

// checkUpperBound reports whether an upper bound at a record's time lists it, and a much earlier one does not.
func (c *checker) checkUpperBound(ctx context.Context, pivot api.Record) bool {
	if !c.resource.Lister.HasUntil() {
		return true
	}
	until := func(shift time.Duration) presence {
		return c.lookFor(ctx, pivot, api.Query{From: pivot.Stamp, Until: pivot.Stamp.Add(shift)})
	}
	if until(0) == leftOut {
		c.say(Fail, "the upper limit of time leaves out a record that it should include (check list.until)")
		return false
	}
	if until(-beyondAnyZone) == listed {
		c.say(Fail, "the upper limit of time does not filter (check list.until)")
		return false
	}
	return true
}

// windowAdvice tries a short span after the list was refused.
func (c *checker) windowAdvice(ctx context.Context, refusal error) string {
	if api.KindOf(refusal) != api.Refused || !c.resource.Traits().Until {
		return ""
	}
	until := c.now().Add(-time.Hour)
	if _, err := c.list(ctx, api.Query{From: until.Add(-time.Hour), Until: until}, 1); err != nil {
		return ""
	}
	return "; it answers for a short span of an hour ago (check list.window, list.bound_min_age and start)"
}

// ageAdvice tries an older bound after one at the present was refused.
func (c *checker) ageAdvice(ctx context.Context) string {
	if _, err := c.list(ctx, api.Query{From: c.now().Add(-time.Hour)}, 1); err != nil {
		return ""
	}
	return `; it takes a bound that is an hour old (check list.bound_min_age, such as "1m")`
}
