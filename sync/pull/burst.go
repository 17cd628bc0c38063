package pull

import (
	"cmp"
	"context"
	"errors"
	"math"
	"time"

	"github.com/apimirror/apimirror/api"
	"github.com/apimirror/apimirror/sync/jobs"
	"github.com/apimirror/apimirror/sync/rules"
	"github.com/apimirror/apimirror/sync/store"
	"github.com/apimirror/apimirror/sync/walk"
)

// minListable is the number of waiting marks from which a list is likely to be cheaper than their GETs.
const minListable = 8

func (r *Reader) worthListing(marks int) bool {
	return marks >= minListable && r.listsMarked() && r.resource.Stamped() && !r.resource.Thin()
}

// listsMarked reports whether marked records can be listed without all others. With no GET, a list that has no bound is
// read whole even so, since nothing else could tell what is gone.
func (r *Reader) listsMarked() bool {
	return r.resource.Bounded() || r.isNewestFirst() && r.resource.CanGet()
}

// handToStreams is serveByList for a resource with many streams.
func (r *Reader) handToStreams(ctx context.Context, lane rules.Lane) error {
	least := minListable
	if !r.resource.CanGet() {
		least = 1
	}
	kind := store.ListTask
	if lane != rules.Listable || !r.listsMarked() {
		kind = store.SweepTask
	}
	return r.table.Marks.HandToStreams(ctx, lane, least, kind)
}

// serveByList answers many marks of a flat resource, or those of an API with no GET, by a list.
func (f *Fetcher) serveByList(ctx context.Context, r *Reader, lane rules.Lane) {
	defer f.store.Marked.Ring()
	defer r.serving.Store(false)
	var err error
	began := time.Now()
	if lane == rules.Listable && r.listsMarked() {
		turn := jobs.Turn{Job: jobs.Job{Resource: r.resource.Name, Kind: jobs.List}}
		wish := store.Wish{Kind: store.ListTask, Source: rules.Poll}
		err = f.store.Jobs.Hold(ctx, turn, func() error { return r.serveFlat(ctx, wish) })
	} else {
		err = r.sweepUnlessBusy(ctx)
		jobs.Sleep(ctx, max(idleWait, time.Since(began))) // hints must not keep the API sweeping all the time
	}
	switch {
	case err == nil:
	case errors.Is(err, jobs.ErrHeld):
		jobs.Sleep(ctx, busyWait)
	case api.KindOf(err) == 0:
		f.fault(ctx, err)
		jobs.Sleep(ctx, idleWait)
	case !r.resource.CanGet():
		r.newStream(api.Owner{}, f.options.Client).suspend(ctx, err)
	}
}

// maxLagWait is how long marks may wait for the later events of their records.
const maxLagWait = 5 * time.Second

// lag is what a list for marks leaves to the next, while a flood of deliveries lags behind the changes. Many of the marked
// records have then changed again. To read one ahead of its later event is a waste, since that event needs a read too.
type lag struct {
	since    time.Time // when the first list left marks waiting
	listedAt time.Time // when the last one began. Only marks with a later hint need the next.
	listedTo time.Time // the provider's time at which it stopped
}

// listMarked lists from the earliest version that a mark expects. What that does not clear is left to GETs.
func (s *Stream) listMarked(ctx context.Context, task store.Task) error {
	began := time.Now()
	last := *cmp.Or(s.lag.Swap(nil), &lag{since: began})
	// A flood says little about one of many streams.
	mayWait := s.depth() == 0 && s.inbox.HasSpooled() && began.Sub(last.since) < maxLagWait
	expected, err := s.table.Marks.Listables(ctx, s.scope, last.listedAt, s.client.Concurrency())
	if err != nil {
		return err
	}
	hasVersions := len(expected.Starts) > 0 || !last.listedTo.IsZero()
	if !s.isOrdered() || !s.resource.CanGet() || !hasVersions {
		err = s.listFor(ctx, task, expected.Marks, s.spansFor(expected))
		return errors.Join(err, s.table.Marks.Unlist(ctx, s.scope, began))
	}

	end, err := s.listExpected(ctx, task, expected)
	end = api.Later(end, last.listedTo)
	if err == nil && mayWait {
		left, err := s.table.Marks.Awaited(ctx, s.scope, began, minListable)
		if err == nil && left == minListable {
			s.lag.Store(&lag{since: last.since, listedAt: began, listedTo: end})
			return nil
		}
	}
	if err == nil {
		err = s.listChangedAgain(ctx, task, end, began)
	}
	return errors.Join(err, s.table.Marks.Unlist(ctx, s.scope, began))
}

// listExpected stops at the latest version that a mark expects, since what follows is for events that have yet to arrive.
func (s *Stream) listExpected(ctx context.Context, task store.Task, expected store.Expected) (end time.Time, err error) {
	if len(expected.Starts) == 0 {
		return end, nil
	}
	spans := s.spansFor(expected)
	last := &spans[len(spans)-1]
	last.To = api.Later(expected.Latest, last.From).Add(s.resource.Tick())
	return last.To, s.listFor(ctx, task, expected.Marks, spans)
}

// listChangedAgain goes on from there, if many records were not where their marks expected them.
func (s *Stream) listChangedAgain(ctx context.Context, task store.Task, from, markedBy time.Time) error {
	marks, err := s.table.Marks.Awaited(ctx, s.scope, markedBy, math.MaxInt32)
	if err != nil {
		return err
	}
	return s.listFor(ctx, task, marks, []store.Span{{From: from}})
}

// listFor reads spans for some marks, unless their GETs are cheaper.
func (s *Stream) listFor(ctx context.Context, task store.Task, marks int, spans []store.Span) error {
	queries := s.Queries()
	getsAreCheaper := s.resource.CanGet() && marks < minListable*len(queries)
	if marks == 0 || !s.listsMarked() || getsAreCheaper {
		return nil
	}
	for _, query := range queries {
		w := s.polling(ctx, query, task)
		if s.resource.CanGet() {
			w.MaxPages = marks / 2
			w.Unproven = true
		}
		if !spans[len(spans)-1].To.IsZero() { // the marks have said where their records are
			w.PlannedPages = marks/s.resource.PageSize() + 2*len(spans)
		}
		if err := s.list(ctx, w, func() error { return w.RunChanged(ctx, spans...) }); err != nil && !errors.Is(err, walk.ErrEnough) {
			return err
		}
	}
	return nil
}

// spansFor cuts the list where the marks say that its records are. A walk would take several rounds to find that out.
func (r *Reader) spansFor(expected store.Expected) []store.Span {
	starts := expected.Starts
	if len(starts) == 0 {
		return []store.Span{{}}
	}
	spans := []store.Span{{From: starts[0]}}
	if !r.isOrdered() {
		return spans
	}
	const minPages = 4 // each cut wastes part of a page
	parts := min(len(starts), expected.Marks/(minPages*r.resource.PageSize()))
	tick := r.resource.Tick()
	for i := 1; i < parts; i++ {
		last := &spans[len(spans)-1]
		cut := starts[i*len(starts)/parts].Truncate(min(tick, time.Second))
		if cut.Sub(last.From) >= tick {
			last.To = cut
			spans = append(spans, store.Span{From: cut})
		}
	}
	return spans
}
