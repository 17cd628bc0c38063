package walk

import (
	"context"
	"slices"
	"time"

	"github.com/apimirror/apimirror/api"
	"github.com/apimirror/apimirror/sync/store"
)

// NewestFirst reports whether a list with no bound can be taken to come newest change first.
func (w *Walk) NewestFirst() bool { return w.List.Traits().NewestFirst && !w.Habits.Has(Unordered) }

// RunChanged is Run for any list that can give its recent changes. One that comes newest first is read back to the first span.
func (w *Walk) RunChanged(ctx context.Context, spans ...store.Span) error {
	if w.NewestFirst() {
		return w.runNewest(ctx, spans[0].From)
	}
	return w.Run(ctx, spans...)
}

// runNewest reads such a list back to a time. If it turns out to have another order, it is read to its end.
func (w *Walk) runNewest(ctx context.Context, from time.Time) error {
	query := w.Query
	query.InOrder = true
	var stamps, ascents int
	var before time.Time
	for page, err := range w.List.List(ctx, query) {
		if err != nil {
			return err
		}
		old := 0 // records in a row, at the page's end
		for _, record := range page.Records {
			if record.Listed.IsZero() {
				continue
			}
			if stamps > 0 && record.Listed.After(before) {
				ascents++
			}
			stamps++
			before = record.Listed
			old++
			if !record.Listed.Before(from.Add(-w.List.Tick())) {
				old = 0
			}
		}
		if ascents >= 3 && 5*ascents > stamps {
			w.Habits.learn(Unordered)
		}
		// One old record may be out of place, with new ones behind it. A page that `start` has emptied is older still.
		isBeforeStart := page.Full && len(page.Records) == 0 && stamps > 0
		isPast := old >= max(3, len(page.Records)/2) || isBeforeStart
		if err := w.takeNewest(page, from); err != nil {
			return err
		}
		if isPast && w.NewestFirst() {
			return nil
		}
		if w.MaxPages > 0 && w.Result().Pages >= w.MaxPages {
			return ErrEnough
		}
	}
	return nil
}

func (w *Walk) takeNewest(page api.Page, from time.Time) error {
	changed := slices.DeleteFunc(slices.Clone(page.Records), func(r api.Record) bool { return r.Listed.Before(from) })
	w.mu.Lock()
	w.result.Pages++
	w.count(&pass{}, changed)
	w.mu.Unlock()
	return <-w.Take(page)
}
