package probe

import (
	"context"
	"strconv"

	"github.com/tidwall/gjson"

	"github.com/apimirror/apimirror/api"
	"github.com/apimirror/apimirror/api/read"
)

// checkTotal fails a list.total that is absent, is no number, or counts something other than records.
func (c *checker) checkTotal(ctx context.Context) {
	lister := c.resource.Lister
	if lister.Total == "" || lister.CountPath != "" || lister.Window != "" {
		return
	}
	answer, err := lister.Fetch(ctx, c.base, read.Position{Size: lister.Size})
	total := answer.Find(lister.Total)
	_, notANumber := strconv.ParseFloat(api.Scalar(total), 64)
	switch {
	case err != nil: // the other checks report it
	case !total.Exists():
		c.say(Fail, "the answer has no count at %q (check list.total)", lister.Total)
	case total.Type == gjson.Null:
		c.say(Fail, `%q is null, so the answer has no count (check list.total, or set it to "" if the API gives none)`, lister.Total)
	case notANumber != nil:
		c.say(Fail, "%q is not a number, so it is no count (check list.total)", lister.Total)
	case int(total.Int()) < len(answer.Items):
		c.say(Fail, "%q is %d, and one page has %d records, so it counts something else (check list.total)", lister.Total, total.Int(), len(answer.Items))
	}
}

// checkCountPath holds the count against the list, with no bound and with one.
func (c *checker) checkCountPath(ctx context.Context) {
	if c.resource.Lister.CountPath == "" {
		return
	}
	query := c.base
	all, _, err := c.resource.Count(ctx, query)
	var later int
	if err == nil {
		query.From = newest(c.sample.records).Stamp.Add(slackFor(c.resource.Tick()))
		later, _, err = c.resource.Count(ctx, query)
	}
	listed := len(c.sample.records)
	isOnlyList := len(c.resource.Lister.Variants()) == 1
	disagrees := all < listed || c.sample.whole && all > listed
	switch {
	case err != nil:
		c.say(Fail, "the count: %v", err)
		return
	case later >= all && all > 0:
		c.say(Fail, "the count is the same with any filter by time, so it cannot find deletes (check list.count_path)")
	case isOnlyList && disagrees:
		c.say(Warning, "the count is %d, where the list gave %d records: unless they have changed meanwhile, it counts others (check list.count_path and list.total)", all, listed)
	default:
		c.say(Pass, "the count follows the filter by time")
	}
	c.sample.total = all
}

// checkCap fails a list that reaches its cap, and cannot be read in parts.
func (c *checker) checkCap() {
	traits := c.resource.Traits()
	limit := c.resource.Lister.Cap
	canBeCut := traits.Ordered || traits.Until && traits.Stamped
	switch {
	case limit == 0:
	case canBeCut:
		c.say(Pass, "a span that reaches the cap of %d can be read in parts", limit)
	case c.sample.capped || c.sample.total >= limit:
		c.say(Fail, `the list reaches list.cap, and nothing lets the rest be asked for (check list.until, or sort by update time with list.order = "updated")`)
	default:
		c.say(Warning, "once the list has %d records it cannot be read whole: that needs list.until, or an order by update time (check list.cap)", limit)
	}
}
