package pull

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/apimirror/apimirror/api"
	"github.com/apimirror/apimirror/sync/jobs"
	"github.com/apimirror/apimirror/sync/rules"
	"github.com/apimirror/apimirror/sync/store"
	"github.com/apimirror/apimirror/sync/walk"
)

// Polling says how a resource is polled.
type Polling struct {
	Thorough bool          // also reread all that is not settled, instead of waiting for that to be due
	All      bool          // of a nested resource, read every stream, and not only the one that has waited longest
	Spread   time.Duration // over which the polls of many streams are spread
	Paused   bool          // leave out the streams whose Pause is not over
}

// Poll reads what has changed in a flat resource. Of any other, it asks for the streams to be polled.
func (r *Reader) Poll(ctx context.Context, polling Polling) error {
	if err := r.recall(ctx); err != nil {
		return err
	}
	switch {
	case r.parent != nil && !polling.All:
		return r.table.Streams.WantOldestPoll(ctx, polling.Thorough, polling.Spread)
	case r.depth() > 0 && polling.Paused:
		return r.table.Streams.WantRestedPolls(ctx, r.resource.PageSize(), polling.Spread)
	case r.depth() > 0:
		return r.table.Streams.WantPolls(ctx, polling.Thorough, polling.Spread)
	case polling.Paused:
		if rested, err := r.table.Streams.Rested(ctx, r.resource.PageSize()); err != nil || !rested {
			return err
		}
		return r.sweepUnlessBusy(ctx)
	case !r.listsChanges():
		return r.sweepUnlessBusy(ctx)
	}
	return r.serveFlat(ctx, store.Wish{Kind: store.PollTask, Source: rules.Poll, Priority: store.ForPoll, Thorough: polling.Thorough})
}

// Pause is the longest time between two polls of a list that is read whole, and has no `poll` set. It is 0 for any other.
func (r *Reader) Pause(ctx context.Context) (time.Duration, error) {
	if !r.resource.Dialect.Pace.IsDefault || r.parent != nil {
		return 0, nil
	}
	if err := r.recall(ctx); err != nil || r.listsChanges() {
		return 0, err
	}
	return r.table.Streams.LongestPause(ctx, r.resource.PageSize())
}

// listsChanges reports whether a poll can read less than everything.
func (r *Reader) listsChanges() bool {
	traits := r.resource.Traits()
	return traits.Bounded || traits.Tokened || r.isNewestFirst()
}

// isNewestFirst reports whether a list with no bound is declared to come newest change first, and has not shown otherwise.
func (r *Reader) isNewestFirst() bool {
	return r.resource.Traits().NewestFirst && !r.learned.habits.Has(walk.Unordered)
}

// isOrdered reports whether the list is declared to come oldest change first, and has not shown otherwise.
func (r *Reader) isOrdered() bool {
	return r.resource.Ordered() && !r.learned.habits.Has(walk.Unordered)
}

func (r *Reader) sweepUnlessBusy(ctx context.Context) error {
	job := jobs.Job{Resource: r.resource.Name, Kind: jobs.Sweep}
	err := r.store.Jobs.Hold(ctx, jobs.Turn{Job: job}, func() error { return r.Sweep(ctx, rules.Poll) })
	if errors.Is(err, jobs.ErrHeld) {
		return nil
	}
	return err
}

// polling is a walk of what has changed.
func (s *Stream) polling(ctx context.Context, query api.Query, task store.Task) *walk.Walk {
	w := s.applying(ctx, s.sparing(query, task), s.origin(task.Source))
	w.Count = func(records, _ int) { s.Polled.Add(int64(records)) }
	w.Holds = func() int64 { return task.Rows }
	return w
}

// poll reads what has changed in the stream, and says how far that brings it.
func (s *Stream) poll(ctx context.Context, task store.Task) (store.Move, error) {
	place, setBack, err := s.locate(ctx, s.table.Streams, task.Stream, s.client)
	if err == nil && setBack { // only a sweep notices a later version with an earlier time than its row's
		s.store.Log.Warn("the provider's clock has been set back, so everything is read again", "resource", s.resource.Name)
		err = s.table.Streams.Want(ctx, s.scope, store.AuditWish)
	}
	if err == nil {
		err = s.readDeletions(ctx, place)
	}
	if err != nil {
		return store.Move{}, err
	}
	if s.resource.Traits().Tokened {
		return s.pollByToken(ctx, task, place)
	}
	// A second request for what is not settled costs more than it saves, unless the stream is long.
	isShort := s.depth() > 0 && task.Rows < 10*int64(s.resource.PageSize())
	thorough := task.Thorough || isShort
	if s.isOrdered() {
		return s.pollOrdered(ctx, task, place, thorough)
	}
	return place.pass(thorough, func(from time.Time) (bool, error) {
		result, err := s.readSpan(ctx, task, store.Span{From: from}, nil)
		return result.Listed > 0, err
	})
}

// readSpan reads a span of each of the stream's lists. Only a single list can save its progress, since they share a cursor.
func (s *Stream) readSpan(ctx context.Context, task store.Task, span store.Span, save func([]store.Span) error) (all walk.Result, err error) {
	queries := s.Queries()
	for _, query := range queries {
		w := s.polling(ctx, query, task)
		if len(queries) == 1 {
			w.Save = save
		} else {
			w.Holds = nil // they are not this list's rows
		}
		if err := s.list(ctx, w, func() error { return w.RunChanged(ctx, span) }); err != nil {
			return all, err
		}
		all.Listed += w.Result().Listed
		all.Newest = api.Later(all.Newest, w.Result().Newest)
	}
	return all, nil
}

func (s *Stream) pollOrdered(ctx context.Context, task store.Task, place *place, thorough bool) (store.Move, error) {
	// read moves the cursors, no further than ceiling, as the span is committed.
	read := func(span store.Span, ceiling store.Cursor) (store.Move, error) {
		move := func(head, settled time.Time) store.Move {
			return place.move(store.Cursor{Head: api.Earlier(head, ceiling.Head), Settled: api.Earlier(settled, ceiling.Settled)})
		}
		result, err := s.readSpan(ctx, task, span, func(left []store.Span) error {
			done := slices.MinFunc(left, func(a, b store.Span) int { return a.From.Compare(b.From) }).From
			return place.streams.Advance(ctx, move(done, done))
		})
		if err != nil {
			return store.Move{}, err
		}
		return move(result.Newest.Add(time.Microsecond), ceiling.Settled), nil
	}
	if thorough || place.isQuiet() {
		return read(store.Span{From: place.at.Settled}, place.limit)
	}
	head, err := read(store.Span{From: place.at.Head}, store.Cursor{Head: place.limit.Head})
	if err != nil {
		return head, err
	}
	settled, err := read(store.Span{From: place.at.Settled, To: place.limit.Settled}, store.Cursor{Settled: place.limit.Settled})
	head.To.Settled = settled.To.Settled
	return head, err
}
