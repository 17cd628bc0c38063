package pull

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/apimirror/apimirror/api"
	"github.com/apimirror/apimirror/sync/finding"
	"github.com/apimirror/apimirror/sync/rules"
	"github.com/apimirror/apimirror/sync/store"
	"github.com/apimirror/apimirror/sync/tally"
	"github.com/apimirror/apimirror/sync/walk"
)

const (
	// countInterval is how often the daemon's polls also count. A shorter overlap takes its place.
	countInterval = 5 * time.Minute
	// minCountBudget is the requests that a search may always take. A longer list allows half of what its sweep costs.
	minCountBudget = 40
	// searchRest is how long no search follows one that gave up.
	searchRest = 6 * time.Hour
	// fewSuspects is how many rows may cost a GET each, where no request can list their span.
	fewSuspects = 3
)

var errNoSearch = errors.New("the last search gave up")

// counter holds one stream's count against the provider's.
type counter struct {
	*Stream
	task      store.Task
	since     time.Time // the provider's time from which changes have yet to be polled
	inclusive *bool     // whether the API counts the records that lie on a bound, once that has mattered
	stamps    []int64
	failure   error // of the last request for a count that failed
}

// canCount is false where the provider's count has other records than the table should have.
func (s *Stream) canCount() bool {
	traits := s.source.Traits()
	boundsAll := traits.Bounded && traits.Stamped && !traits.Fallback && traits.Window == 0
	countsOnlyLive := s.resource.Dialect.Record.Deleted == ""
	isMisleading := s.learned.habits.Has(walk.RecentWindow) || s.learned.countIgnoresBound.Load()
	return s.resource.HasCount() && boundsAll && countsOnlyLive && !isMisleading
}

func (s *Stream) newCounter(task store.Task) *counter {
	task.Source = rules.Count
	return &counter{Stream: s, task: task, since: providerNow(s.client).Add(-time.Second)}
}

func (s *Stream) timeBetweenCounts() time.Duration { return min(countInterval, s.store.Overlap) }

// countIfDue follows a poll. An error of the API is left to the next count, and to the audit.
func (s *Stream) countIfDue(ctx context.Context, task store.Task) error {
	now := s.store.DB.Clock.Now()
	isCommand := task.Thorough && task.Source == rules.Poll
	isDue := isCommand || now.Sub(task.CountedAt.Time) > s.timeBetweenCounts()
	if !isDue || task.SweptAt.IsZero() || !s.canCount() {
		return nil
	}
	c := s.newCounter(task)
	surplus, err := c.explain(ctx)
	gaveUpAt := task.GaveUpAt.Time
	const disagrees = "does not agree with its list"
	switch {
	case err == nil:
		gaveUpAt = time.Time{}
		err = s.countWorks(ctx)
	case errors.Is(err, tally.ErrTooMany) && gaveUpAt.IsZero():
		gaveUpAt = now
		s.store.Log.Info("the counts differ in too many places to search, so the list is read whole", "resource", s.resource.Name, "surplus", surplus)
		err = s.table.Streams.Want(ctx, s.scope, store.AuditWish)
	case errors.Is(err, tally.ErrTooMany):
		gaveUpAt = now
		err = s.noteUselessCount(ctx, disagrees)
	case errors.Is(err, errNoSearch) && task.SweptAt.After(gaveUpAt): // not even a sweep has made them agree
		err = s.noteUselessCount(ctx, disagrees)
	case errors.Is(err, errNoSearch):
		err = nil
	case api.KindOf(err) != 0:
		s.store.Log.Warn("cannot count the list", "resource", s.resource.Name, "error", err)
		surplus = task.Surplus
		if errors.Is(err, c.failure) {
			err = s.noteCountError(ctx, err)
		} else { // the list has failed, which is for the polls to report
			err = nil
		}
	}
	if err != nil {
		return err
	}
	return s.table.Streams.NoteCount(ctx, s.scope, surplus, gaveUpAt)
}

// explain finds and marks what makes the counts differ, and returns the surplus that is left.
func (c *counter) explain(ctx context.Context) (surplus int, err error) {
	search := c.newSearch(max(minCountBudget, int(c.task.Rows)/c.resource.PageSize()/2))
	if search.Start.IsZero() { // the usual case needs no scan
		surplus, err = c.quickSurplus(ctx)
	} else {
		surplus, err = search.Surplus(ctx)
	}
	switch {
	case err != nil || surplus == 0:
		return surplus, err
	case c.mustRest(surplus):
		return surplus, errNoSearch
	case surplus == c.task.Surplus:
		return surplus, nil
	}
	if follows, err := c.followsBound(ctx); err != nil || !follows {
		return 0, err
	}
	return c.searchTwiceAtMost(ctx, search)
}

// mustRest is true after a search that gave up, unless the counts nearly agree again. They may never, and then one sweep
// is all that it should cost.
func (c *counter) mustRest(surplus int) bool {
	if c.task.GaveUpAt.IsZero() {
		return false
	}
	isRecent := c.store.DB.Clock.Now().Sub(c.task.GaveUpAt.Time) < searchRest
	nearlyAgrees := max(surplus, -surplus) <= fewSuspects
	return surplus == c.task.Surplus || isRecent && !nearlyAgrees
}

// searchTwiceAtMost searches again only if records changed during the first search, which may have misled it.
func (c *counter) searchTwiceAtMost(ctx context.Context, search *tally.Search) (surplus int, err error) {
	hidden := 0 // counted and not listed, in spans that were read whole
	for round := 0; ; round++ {
		wasBusy := search.Busy
		surplus, err = search.Surplus(ctx)
		if err == nil && surplus > 0 && surplus == hidden {
			err = c.noteHidden(ctx)
		}
		isExplained := surplus == 0 || surplus == c.task.Surplus
		wasMisled := round == 1 && search.Busy && !wasBusy
		if err != nil || isExplained || round > 0 && !wasMisled {
			return surplus, err
		}
		suspects, err := search.Run(ctx, surplus)
		if err != nil {
			return surplus, err
		}
		unlisted, err := c.lookInto(ctx, suspects)
		if err != nil || !c.canReadSpans() { // then live rows are marked too, and would upset another count
			return unlisted, err
		}
		isLongOrUndated := func(s tally.Suspect) bool {
			mayHaveUndated := s.From.IsZero() && s.Listed > s.Stored
			return s.Listed >= search.Short || mayHaveUndated
		}
		if !slices.ContainsFunc(suspects, isLongOrUndated) {
			hidden = unlisted
		}
	}
}

// followsBound asks for the count of what changes from tomorrow on. One that ignores the bound is of no use.
func (c *counter) followsBound(ctx context.Context) (bool, error) {
	n, _, err := c.count(ctx, c.client.Clock.At(time.Now()).AddDate(0, 0, 2))
	if api.KindOf(err) == api.Refused { // it takes no bound in the future
		return true, nil
	}
	if err != nil || int64(n) <= c.task.Rows/2 {
		return true, err
	}
	c.learned.countIgnoresBound.Store(true)
	return false, c.note(ctx, finding.Finding{
		Kind: countIgnoresBound,
		Text: fmt.Sprintf("the count of %s is the same with any filter by time, so deletes with no event wait for the audit", c.resource.Name),
		Fix:  "if the API has a count that follows list.since, name that in list.total",
	})
}

func (c *counter) newSearch(budget int) *tally.Search {
	search := &tally.Search{
		Count:   c.count,
		CatchUp: c.catchUp,
		Start:   c.source.Traits().Start,
		Tick:    c.source.Tick(),
		Now:     c.client.Clock.At(time.Now()),
		Short:   c.resource.PageSize(),
		Budget:  budget,
	}
	if !c.canReadSpans() {
		search.Short = fewSuspects + 1
	}
	return search
}

func (c *counter) canReadSpans() bool {
	return c.source.Traits().Until || c.isOrdered()
}

func (c *counter) quickSurplus(ctx context.Context) (int, error) {
	listed, _, err := c.count(ctx, time.Time{})
	if err != nil {
		return 0, err
	}
	stored, err := c.table.Counted(ctx, c.scope)
	return listed - stored, err
}

func (c *counter) catchUp(ctx context.Context) (_ []int64, err error) {
	next := providerNow(c.client).Add(-time.Second)
	poll := c.task
	poll.Source = rules.Poll
	if _, err := c.readSpan(ctx, poll, store.Span{From: c.since}, nil); err != nil {
		return nil, err
	}
	c.since = next
	c.stamps, err = c.table.Stamps(ctx, c.scope)
	return c.stamps, err
}

// count adds up the stream's lists, and says from when exactly the API has counted.
func (c *counter) count(ctx context.Context, from time.Time) (n int, counted time.Time, err error) {
	for _, query := range c.Queries() {
		query.From = from
		query.Background = true
		part, bound, err := c.through(c.client).Count(ctx, query)
		if err != nil {
			c.failure = err
			return 0, counted, err
		}
		n += part
		counted = bound
	}
	_, rowIsOnBound := slices.BinarySearch(c.stamps, counted.UnixMicro())
	if from.IsZero() || !rowIsOnBound {
		return n, counted, nil
	}
	inclusive, err := c.includesBound(ctx)
	if !inclusive {
		counted = counted.Add(time.Microsecond)
	}
	return n, counted, err
}

// includesBound asks with a bound that lies on one of the newest rows, and looks for a record with that time.
func (c *counter) includesBound(ctx context.Context) (bool, error) {
	if c.inclusive != nil {
		return *c.inclusive, nil
	}
	resource := c.through(c.client)
	stamp := time.UnixMicro(c.stamps[len(c.stamps)-1])
	found := false
	for _, query := range c.Queries() {
		query.From = stamp
		for resource.Bound(query.From).Before(stamp) {
			query.From = query.From.Add(c.source.Tick())
		}
		page, err := c.firstPage(ctx, c.sparing(query, c.task))
		if err != nil {
			return false, err
		}
		found = found || slices.ContainsFunc(page.Records, func(r api.Record) bool { return r.Listed.Equal(stamp) })
	}
	c.inclusive = &found
	return found, nil
}
