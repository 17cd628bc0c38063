package walk

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/apimirror/apimirror/api"
	"github.com/apimirror/apimirror/sync/store"
)

// roundCount divides any cap that a provider is likely to choose.
const roundCount = 10

// readUnordered reads a span of a list in no order. If the list is capped, it reads the span in parts.
func (w *Walk) readUnordered(ctx context.Context, s *slice, span store.Span) error {
	p := w.newPass(span)
	if err := w.read(ctx, s, p); err != nil {
		return err
	}
	_, err := w.proveEnd(ctx, s, p)
	return err
}

// proveEnd reports whether it finds that a pass ended at a cap, and then reads the rest.
func (w *Walk) proveEnd(ctx context.Context, s *slice, p *pass) (capped bool, err error) {
	if w.mayHideACap(p) {
		w.mu.Lock()
		w.result.SuspectCap = p.items
		w.mu.Unlock()
	}
	if !p.filled || !w.traits.Bounded || p.highest.IsZero() {
		return false, p.short
	}
	if w.traits.Thin { // the proof lists records again, and only those that are committed are spared a second GET
		if err := w.awaitWrites(s, 0); err != nil {
			return false, err
		}
	}
	if capped, err = w.isCapped(ctx, s, p); err != nil || !capped {
		return false, err
	}
	return true, w.readBehindCap(ctx, s, p)
}

func (w *Walk) readBehindCap(ctx context.Context, s *slice, p *pass) error {
	switch {
	case w.traits.Until:
		return w.readParts(ctx, s, p)
	case p.descents == 0 && p.highest.After(p.lowest) && p.position().After(p.From): // it came oldest first after all
		return w.readUnordered(ctx, s, store.Span{From: p.position()})
	case p.short != nil:
		return p.short
	}
	return &api.Error{
		Kind: api.Short, Key: `list.until, or a sort by update time with list.order = "updated"`,
		Problem: fmt.Sprintf("the list ends after %d results although it has more, and nothing lets the rest be asked for", p.items),
	}
}

// mayHideACap is true for a whole list that has ended at a usual cap, where nothing can ask for what would lie behind that.
func (w *Walk) mayHideACap(p *pass) bool {
	isRoundAndUncounted := p.Span == store.Span{} && p.filled && p.items%usualCap == 0 && p.total == 0
	hasUpperBound := w.traits.Until || w.result.Ranged
	canAskForMore := w.traits.Bounded && p.ascents > 0
	return isRoundAndUncounted && !hasUpperBound && !canAskForMore
}

// readParts cuts a span around the records that a capped pass gave, and in their middle.
func (w *Walk) readParts(ctx context.Context, s *slice, p *pass) error {
	tick := w.List.Tick()
	from := p.From
	var parts []store.Span
	for _, cut := range []time.Time{p.lowest, p.lowest.Add(p.highest.Sub(p.lowest) / 2), p.highest.Add(tick)} {
		cut = cut.Truncate(tick)
		if cut.After(from) && p.Holds(cut) {
			parts = append(parts, store.Span{From: from, To: cut})
			from = cut
		}
	}
	if len(parts) == 0 {
		return cmp.Or(p.short, overflowError(p.items))
	}
	for _, part := range append(parts, store.Span{From: from, To: p.To}) {
		if err := w.readUnordered(ctx, s, part); err != nil {
			return err
		}
	}
	return nil
}

// isCapped asks for parts of what a pass covered. A record that the whole lacked proves a cap.
func (w *Walk) isCapped(ctx context.Context, s *slice, p *pass) (bool, error) {
	if p.short != nil || w.Habits.reachesCap(p.items) {
		return true, nil
	}
	if w.Habits.Cap() > 0 {
		return false, nil
	}
	lacked, err := w.oldestLacked(ctx, s, p)
	if err != nil {
		return false, err
	}
	capped := !lacked.IsZero()
	if capped && lacked.After(p.began.Add(-w.Overlap)) { // it may have been committed late: then a second pass has it
		capped, err = w.lacksAgain(ctx, s, p, lacked)
	}
	if !capped && err == nil {
		capped, err = w.endsAlikeWithEarlierBound(ctx, s, p)
	}
	if capped {
		w.Habits.learnCap(p.items)
	}
	return capped, err
}

func (w *Walk) lacksAgain(ctx context.Context, s *slice, p *pass, lacked time.Time) (bool, error) {
	again := w.newPass(p.Span)
	again.previous = &pass{recent: []time.Time{w.Now()}} // so that nothing is counted twice
	if err := w.read(ctx, s, again); err != nil || again.items != p.items {
		return false, err
	}
	still, err := w.oldestLacked(ctx, s, again)
	return !still.IsZero() && !still.After(lacked), err
}

// oldestLacked asks for the newest records that a pass should have had, and with an upper bound for the oldest too.
// It returns the stamp of the oldest one that the pass lacked, or zero.
func (w *Walk) oldestLacked(ctx context.Context, s *slice, p *pass) (lacked time.Time, err error) {
	threshold := api.Later(p.newest[len(p.newest)-1].stamp, p.lowest)
	spans := []store.Span{{From: threshold, To: p.To}}
	if w.traits.Until {
		spans = append(spans, store.Span{From: p.From, To: p.lowest})
	}
	for _, span := range spans {
		records, err := w.firstPages(ctx, s, span)
		if err != nil {
			return lacked, err
		}
		for _, record := range records {
			if p.lacks(record, threshold) {
				lacked = api.Earliest(lacked, record.Listed)
			}
		}
	}
	return lacked, nil
}

// lacks reports whether a record is sure to belong in a pass, and sure to be absent from it.
func (p *pass) lacks(record api.Record, threshold time.Time) bool {
	stamp := record.Listed
	wasThereAlready := stamp.Before(p.began.Truncate(time.Second))
	if stamp.IsZero() || !p.Holds(stamp) || !wasThereAlready {
		return false
	}
	isKnown := slices.ContainsFunc(p.newest, func(known sighting) bool { return known.key == record.Key })
	isNewestButUnknown := stamp.After(threshold) && !isKnown
	return stamp.Before(p.lowest) || isNewestButUnknown
}

// firstPages reads the start of a span, and hands its records on like any others.
func (w *Walk) firstPages(ctx context.Context, s *slice, span store.Span) (records []api.Record, err error) {
	probe := w.newProbe(span, 2)
	probe.collect = &records
	err = w.read(ctx, s, probe)
	return records, err
}

// endsAlikeWithEarlierBound finds the cap of a list that comes newest first, which no later bound can show. If earlier
// records are known to exist and an earlier bound brings no more, the list is capped.
func (w *Walk) endsAlikeWithEarlierBound(ctx context.Context, s *slice, p *pass) (bool, error) {
	knowsOfEarlier := w.Holds != nil && w.traits.Start.IsZero() // the table may hold rows from before a start
	if p.From.IsZero() || p.items%roundCount != 0 || !knowsOfEarlier {
		return false, nil
	}
	if err := w.awaitWrites(s, 0); err != nil || w.Holds() <= int64(p.items) {
		return false, err
	}
	wider := w.newProbe(store.Span{From: veryEarly, To: p.To}, p.pages+1)
	err := w.read(ctx, s, wider)
	if api.KindOf(err) == api.Refused { // it takes no bound that early
		return false, nil
	}
	return err == nil && !wider.cutShort && wider.items == p.items, err
}
