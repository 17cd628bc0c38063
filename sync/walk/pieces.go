package walk

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/apimirror/apimirror/api"
	"github.com/apimirror/apimirror/sync/store"
)

// A long list in no order is read in pieces: spans of list.range, or else of the update time. Nothing follows from the
// order in which a piece's records come. It is either read to its end, or given up for smaller ones that cover all of it.

// piece is a pass over one such span.
type piece struct {
	store.Span
	times   []time.Time // of its first records, as they came
	counted int
	cuts    []time.Time // set when it is given up
}

// maxSampled bounds a piece's times.
const maxSampled = 5000

// errFilterFails ends the pieces of a list that refuses or ignores their spans, or whose count they do not reach.
var errFilterFails = errors.New("the list cannot be read in pieces")

// usesRange reports whether a whole walk goes by list.range.
func (w *Walk) usesRange() bool {
	return w.CutAfter > 0 && w.List.Traits().RangeTick > 0 && !w.Ordered() && !w.Habits.Has(RecentWindow)
}

func (w *Walk) usesPieces() bool {
	traits := w.List.Traits()
	hasBothBounds := traits.Until && traits.Stamped && !traits.Fallback && traits.Window == 0
	byUpdateTime := w.CutAfter > 0 && hasBothBounds && !w.Ordered()
	return w.usesRange() || byUpdateTime
}

// runPieces reads the list in one go after all, if pieces do not work.
func (w *Walk) runPieces(ctx context.Context, spans []store.Span, whole store.Span) error {
	w.inPieces = true
	w.wasCutBefore = !slices.Contains(spans, whole)
	w.result.Ranged = w.usesRange()
	err := w.run(ctx, spans)
	w.inPieces = false
	if err == nil && w.result.Splits > 0 && !w.wasCutBefore {
		err = w.checkCount(ctx, whole)
	}
	if !errors.Is(err, errFilterFails) {
		return err
	}
	w.result.RangeFailed = w.result.Ranged
	w.result.Ranged = false
	w.uncount(w.result.Listed)
	return w.Run(ctx, whole)
}

// checkCount notices records that no piece has, such as those whose time is null.
func (w *Walk) checkCount(ctx context.Context, whole store.Span) error {
	if !w.result.Ranged || w.result.Listed >= w.result.Total {
		return nil
	}
	now, err := w.sample(ctx, whole, 1)
	if err == nil && now.total == w.result.Total { // so deletes do not explain it
		return errFilterFails
	}
	return err
}

// uncount takes back records that will be read again.
func (w *Walk) uncount(records int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.result.Listed -= records
	if w.Count != nil {
		w.Count(-records, w.result.Total)
	}
}

func (w *Walk) readPiece(ctx context.Context, s *slice) error {
	p := w.newPass(store.Span{})
	p.piece = &piece{Span: w.spanOf(s)}
	if !w.result.Ranged {
		p.Span = p.piece.Span
	}
	err := w.read(ctx, s, p)
	if p.isPart() && p.pages == 0 && api.RefusesParameters(err) {
		return errFilterFails
	}
	if err == nil && p.piece.cuts == nil {
		err = w.provePiece(ctx, s, p)
	}
	if err != nil || p.piece.cuts != nil {
		w.uncount(p.piece.counted)
	}
	if err == nil && p.piece.cuts != nil {
		w.replace(ctx, s, p.piece.cuts)
	}
	return err
}

// usualCap divides the caps that a provider is likely to put on a whole list that has a range.
const usualCap = 500

// provePiece has a piece that may have ended at a cap read again, in smaller ones.
func (w *Walk) provePiece(ctx context.Context, s *slice, p *pass) error {
	w.mu.Lock()
	isLongest := p.items >= w.longest-w.longest/50 // no cap is below what another pass has given
	isOnly := w.isUncut()
	w.mu.Unlock()
	if !isLongest && p.short == nil {
		return nil
	}
	looksCapped := p.filled && w.isRound(p.items, isOnly)
	if w.result.Ranged && (p.atCap || looksCapped) {
		p.piece.cuts = w.cutsAmong(p.piece, 4)
		if p.piece.cuts != nil {
			return nil
		}
	}
	if w.result.Ranged && !isOnly {
		return p.short
	}
	capped, err := w.proveEnd(ctx, s, p)
	// That proof can miss a cap which hides only a few records, even as another piece finds it.
	isBelowKnownCap := !w.Habits.reachesCap(p.items) && w.Habits.Cap() > p.items
	if err == nil && !capped && looksCapped && !isBelowKnownCap {
		p.piece.cuts = w.cutsAmong(p.piece, 4)
	}
	return err
}

// isRound reports whether a cap may have that size. Reading the whole list again needs a stronger sign than a piece does.
func (w *Walk) isRound(items int, isWholeList bool) bool {
	if w.result.Ranged && items%usualCap == 0 {
		return true
	}
	return !isWholeList && (items%w.traits.PageSize == 0 || items%(5*roundCount) == 0)
}

// replace puts smaller pieces in a slice's place.
func (w *Walk) replace(ctx context.Context, s *slice, cuts []time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.slices = slices.DeleteFunc(w.slices, func(other *slice) bool { return other == s })
	w.result.Splits++
	from := s.From
	for _, to := range append(cuts, s.To) {
		w.launch(ctx, &slice{Span: store.Span{From: from, To: to}})
		from = to
	}
}

// acceptPiece counts the records that lie in the piece, and may give it up. It needs the lock.
func (w *Walk) acceptPiece(p *pass, page api.Page) error {
	var own []api.Record
	strays := 0
	slack := 2*w.pieceTick() + time.Hour // ends are rounded outwards
	for _, record := range page.Records {
		at := record.Listed
		if w.result.Ranged {
			at = record.Created
		}
		if at.IsZero() || p.piece.Holds(at) {
			own = append(own, record)
		} else if !p.piece.isNear(at, slack) {
			strays++
		}
		if len(p.piece.times) < maxSampled {
			p.piece.times = append(p.piece.times, at)
		}
	}
	if 2*strays > len(page.Records) && (w.result.Splits > 0 || w.wasCutBefore) {
		return errFilterFails
	}
	w.longest = max(w.longest, p.items)
	before := w.result.Listed
	w.count(p, own)
	p.piece.counted += w.result.Listed - before
	if page.More {
		p.piece.cuts = w.planCuts(p)
	}
	return nil
}

func (p *piece) isNear(at time.Time, slack time.Duration) bool {
	tooEarly := at.Add(slack).Before(p.From)
	tooLate := !p.To.IsZero() && !at.Before(p.To.Add(slack))
	return !tooEarly && !tooLate
}

func (w *Walk) pieceTick() time.Duration {
	if w.result.Ranged {
		return w.traits.RangeTick
	}
	return max(time.Second, w.List.Tick())
}
