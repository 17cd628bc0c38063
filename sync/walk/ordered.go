package walk

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/apimirror/apimirror/api"
	"github.com/apimirror/apimirror/sync/store"
)

// readOrdered reads from a time to the slice's end. After a pass that filled a page it asks again from the last time
// seen, until nothing new comes.
func (w *Walk) readOrdered(ctx context.Context, s *slice, from time.Time) error {
	var previous *pass
	for {
		p := w.newPass(store.Span{From: from, To: w.spanOf(s).To})
		p.previous = previous
		if err := w.read(ctx, s, p); err != nil {
			return err
		}
		if err := w.judgeEnd(previous, p); err != nil {
			return err
		}
		endIsBelieved := w.Unproven && p.short == nil
		if p.crossed || endIsBelieved {
			return nil
		}
		if !p.filled {
			return p.short
		}
		next, err := w.nextStart(ctx, s, p)
		if err != nil || next.IsZero() {
			return err
		}
		if end := w.spanOf(s).To; !end.IsZero() && !next.Before(end) {
			return nil
		}
		p.previous = nil // or a long capped list would keep every pass
		previous = p
		from = next
	}
}

// judgeEnd learns from a pass whether the one before it ended at a cap.
func (w *Walk) judgeEnd(previous, p *pass) error {
	switch {
	case previous == nil || previous.atCap:
	case p.oldBehind > previous.tied:
		w.Habits.learnCap(previous.items)
	case p.behind <= previous.tied: // it did end there, so whatever its count promised is missing elsewhere
		return previous.short
	}
	return nil
}

// nextStart is where to ask again after a pass that filled a page, or zero if the list has ended.
func (w *Walk) nextStart(ctx context.Context, s *slice, p *pass) (time.Time, error) {
	if p.items > 0 && p.highest.IsZero() && p.From.IsZero() { // no record has a place in the order
		return time.Time{}, p.short
	}
	if p.highest.After(p.lowest) {
		if position := p.position(); position.After(p.From) {
			return position, nil
		}
		return p.highest, nil
	}
	return w.passInstant(ctx, s, p)
}

// passInstant goes on after a pass whose records all have one time, so that asking from there would only repeat it.
// If the list has older changes behind them, it was capped among them, and no bound can reach the rest.
func (w *Walk) passInstant(ctx context.Context, s *slice, p *pass) (next time.Time, err error) {
	instant := api.Later(p.From, p.highest)
	for step := range time.Duration(2) {
		probe := w.newProbe(store.Span{From: instant.Add((step + 1) * w.List.Tick())}, 1)
		if err := w.read(ctx, s, probe); err != nil {
			return next, err
		}
		next = probe.lowest
		// A server that includes its bound shows the same records after one step.
		if showsTheSame := next.IsZero() && probe.items > 0; !showsTheSame {
			break
		}
	}
	oldBehind := !next.IsZero() && next.Before(p.began.Add(-w.Overlap))
	if oldBehind {
		w.Habits.learnCap(p.items)
	}
	if p.short != nil || w.Habits.reachesCap(p.items) {
		w.noteOverflow(instant, cmp.Or(p.short, overflowError(p.items)))
	}
	return next, nil
}

// noteOverflow lets the walk read the rest, and fail at its end. A slice that never ends keeps saved progress from passing it.
func (w *Walk) noteOverflow(instant time.Time, cause error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.overflow = cause
	w.slices = append(w.slices, &slice{Span: store.Span{From: instant, To: instant.Add(w.List.Tick())}})
}

func overflowError(limit int) error {
	return &api.Error{
		Kind: api.Short, Key: "list.bound_format, or split the list with a filter",
		Problem: fmt.Sprintf("the list gives at most %d results, and as many share one update time, so no filter by time can reach the rest", limit),
	}
}
