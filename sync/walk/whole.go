package walk

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/apimirror/apimirror/api"
	"github.com/apimirror/apimirror/sync/store"
)

// veryEarly is a bound that lies before any record, and that an API which counts from 1970 still takes.
var veryEarly = time.Date(1970, 1, 2, 0, 0, 0, 0, time.UTC)

// Whole describes a walk of everything.
type Whole struct {
	Left    []store.Span // what an interrupted walk has left to read, or nil
	Began   time.Time    // the provider's time when it began, or zero if only its answers will tell
	Resumed bool
	Oldest  time.Time // the earliest stamp that it had seen
	Ranged  bool      // Left has spans of list.range
	// TryEarlyBound says how much may be spent on finding out whether a very early bound reveals more.
	TryEarlyBound Effort
}

// Effort limits a test.
type Effort int

// The efforts.
const (
	Never     Effort = iota
	IfCheap          // if one request can tell
	AtAnyCost        // even if the list has to be read again
	Always           // even if the list has shown records that are too old for any window
)

// RunWhole reads the whole list, and last what has changed meanwhile.
func (w *Walk) RunWhole(ctx context.Context, whole Whole) error {
	spans := whole.Left
	hasProgress := len(spans) > 0 && !slices.Equal(spans, []store.Span{{}})
	fromStart := !hasProgress || whole.Ranged != w.usesRange()
	windowed := w.Habits.Has(RecentWindow)
	var all store.Span
	if windowed && !w.List.Traits().Fallback {
		all.From = veryEarly
	}
	if fromStart {
		spans = []store.Span{all}
	}
	var err error
	if w.usesPieces() {
		err = w.runPieces(ctx, spans, all)
	} else {
		err = w.Run(ctx, spans...)
	}
	if err != nil {
		return err
	}
	whole.Began = cmp.Or(whole.Began, w.began.Add(-time.Second)) // they tell it in whole seconds
	w.result.Ranged = false                                      // any further span is one of update times
	if err := w.readUndated(ctx); err != nil {
		return err
	}
	needsEarly := windowed && w.traits.Fallback
	if !windowed {
		if needsEarly, err = w.hasWindow(ctx, whole, fromStart); err != nil {
			return err
		}
	}
	if needsEarly {
		w.Habits.learn(RecentWindow)
		if err := w.Run(ctx, store.Span{From: veryEarly}); err != nil {
			return err
		}
	}
	if !w.needsTail(whole.Resumed) {
		return nil
	}
	return w.readTail(ctx, whole.Began.Truncate(time.Second)) // a stamp may be rounded down
}

// readTail reads what has changed since the walk began.
func (w *Walk) readTail(ctx context.Context, from time.Time) error {
	tail := w.uncounted()
	if w.NewestFirst() {
		tail.Query.Tags = nil // it needs the records' times
	}
	return tail.RunChanged(ctx, store.Span{From: from})
}

// readUndated reads the list to its end in one pass, if its count shows records that no bound admits. They have no update
// time, and so have fallen out of every slice. Each is then named as a failure.
func (w *Walk) readUndated(ctx context.Context) error {
	if !w.traits.Ordered || w.traits.Fallback || w.result.Splits == 0 || w.result.Listed >= w.result.Total {
		return nil
	}
	all, err := w.sample(ctx, store.Span{}, 1)
	if err != nil {
		return err
	}
	dated, err := w.sample(ctx, store.Span{From: veryEarly}, 1)
	if err != nil || dated.total == 0 || dated.total >= all.total { // an API may take no bound that early
		return ctx.Err()
	}
	return w.uncounted().Run(ctx, store.Span{})
}

// uncounted is another walk of the same list, which reports no progress.
func (w *Walk) uncounted() *Walk {
	return &Walk{List: w.List, Query: w.Query, Habits: w.Habits, Now: w.Now, Overlap: w.Overlap, Workers: 1, Take: w.Take}
}

// needsTail reports whether a record that changed during the walk may have moved to a place that was read already.
func (w *Walk) needsTail(resumed bool) bool {
	if w.traits.Ordered {
		return resumed || w.result.Splits > 0
	}
	return (w.traits.Bounded || w.NewestFirst()) && (resumed || w.result.Pages > 1)
}

// sample reads some pages of a span, or with 0 all of them, and stores nothing.
func (w *Walk) sample(ctx context.Context, span store.Span, pages int) (*pass, error) {
	p := w.newPass(span)
	query := w.Query
	query.From = span.From
	query.Until = span.To
	query.InOrder = pages > 0
	query.AsListed = true
	if w.traits.Ordered {
		query.Size = min(w.traits.PageSize, 5)
	}
	for page, err := range w.List.List(ctx, query) {
		if api.KindOf(err) == api.Capped {
			break
		}
		if err != nil {
			return p, err
		}
		p.observe(page, w.Overlap)
		p.cutShort = page.More && p.pages == pages
		if p.cutShort {
			break
		}
	}
	return p, nil
}
