package walk

import (
	"context"
	"time"

	"github.com/apimirror/apimirror/api"
	"github.com/apimirror/apimirror/sync/store"
)

// With no bound, some APIs list only the records of a recent window.

// longestWindow is more than any API gives when it limits a list with no bound to recent records.
const longestWindow = 400 * 24 * time.Hour

// hasWindow reports whether a very early bound brings older records than no bound did.
func (w *Walk) hasWindow(ctx context.Context, whole Whole, fromStart bool) (bool, error) {
	startIsBound := !w.traits.Start.IsZero() && !w.traits.Fallback
	if whole.TryEarlyBound == Never || !w.traits.Bounded || !w.traits.Stamped || startIsBound {
		return false, nil
	}
	oldest, err := w.oldestListed(ctx, whole, fromStart)
	if err != nil {
		return false, err
	}
	isTooOldForAWindow := !oldest.IsZero() && oldest.Before(whole.Began.Add(-longestWindow))
	if isTooOldForAWindow && whole.TryEarlyBound != Always {
		return false, nil
	}
	// A later record may have been committed since the list was read.
	oldest = api.Earliest(oldest, whole.Began.Add(-w.Overlap))
	total := w.result.Total
	if w.wasCutBefore { // no piece has given the count of the whole
		if total, err = w.countNow(ctx); err != nil {
			return false, err
		}
	}
	span := store.Span{From: veryEarly}
	pages := 1
	switch {
	case w.traits.Until:
		span.To = oldest
	case w.traits.Ordered:
	case whole.TryEarlyBound >= AtAnyCost && total == 0:
		pages = 0
	default:
		pages = 2
	}
	early, err := w.sample(ctx, span, pages)
	if api.KindOf(err) == api.Refused { // it takes no bound that early
		return false, nil
	}
	w.result.TriedEarlyBound = err == nil
	olderFound := !early.lowest.IsZero() && early.lowest.Before(oldest)
	countsMore := func() bool { return early.cutShort && total > 0 && early.total > total+w.traits.PageSize/10 }
	if err != nil || olderFound || !countsMore() {
		return olderFound, err
	}
	total, err = w.countNow(ctx) // the list may only have grown since it was counted
	return countsMore(), err
}

// countNow is the provider's count of the list with no bound, or 0.
func (w *Walk) countNow(ctx context.Context) (int, error) {
	first, err := w.sample(ctx, store.Span{}, 1)
	return first.total, err
}

// oldestListed is the earliest stamp that the whole list has had, also in an earlier process.
func (w *Walk) oldestListed(ctx context.Context, whole Whole, fromStart bool) (time.Time, error) {
	switch {
	case fromStart:
		return w.result.Oldest, nil
	case !w.traits.Ordered:
		return api.Earliest(w.result.Oldest, whole.Oldest), nil
	}
	start, err := w.sample(ctx, store.Span{}, 1)
	return start.lowest, err
}
