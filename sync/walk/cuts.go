package walk

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/apimirror/apimirror/api"
)

const (
	// piecePages is the length that pieces should have. Each wastes half a page, and the last ones leave workers idle.
	piecePages = 5.8
	// maxGrowth is how much longer a piece may be than the one before it.
	maxGrowth = 2
	// shortList is the most pages that are not worth pieces.
	shortList = 20
	// A pace that promises absurdFactor times more pages than all pieces could hold says nothing about the rest. Between
	// two ends it is a burst's, and burstPieces look for where that ends.
	absurdFactor = 30
	burstPieces  = 3
	// With no earliest end, the pieces then spread almost evenly over usualHistory. The last one has all before that.
	usualHistory  = 8 * 365 * 24 * time.Hour
	historyGrowth = 1.1
)

// planCuts says where to cut a piece that is better given up, or nil. It only steers. It needs the lock.
func (w *Walk) planCuts(p *pass) []time.Time {
	isFirst := w.isUncut()
	due := p.pages == 1 || p.pages%2 == 0
	if isFirst {
		due = p.pages%w.CutAfter == 0
	}
	if !due || !p.piece.canBeCut() {
		return nil
	}
	pageSize := p.items / p.pages
	known := cmp.Or(p.total, int(w.Expected))
	if isFirst && known > 0 && known <= shortList*pageSize {
		return nil
	}
	most := w.affordablePieces(p, pageSize)
	if most < 2 {
		return nil
	}
	if start, end, ok := w.course(p.piece); ok {
		return w.cutsAlong(p, start, end, most)
	}
	pages := p.total / pageSize
	isLong := pages > 3*p.pages && pages > 2*int(math.Ceil(piecePages))
	countIsItsOwn := isFirst || p.total < w.result.Total
	switch {
	case isLong && countIsItsOwn:
		return w.cutsAmong(p.piece, min(int(float64(pages)/piecePages), most))
	case isFirst && pages == 0:
		return w.cutsAmong(p.piece, 2*most)
	}
	return nil
}

// isUncut is true while one piece is the whole list. It needs the lock.
func (w *Walk) isUncut() bool { return !w.wasCutBefore && w.result.Splits == 0 && len(w.slices) == 1 }

// canBeCut is false if a record has no time, since a filter would leave it out.
func (p *piece) canBeCut() bool {
	return len(p.times) >= 3 && len(p.times) < maxSampled && !slices.ContainsFunc(p.times, time.Time.IsZero)
}

// affordablePieces lets what is read twice, and the ends of pieces, cost a few rounds and a fifth more requests.
func (w *Walk) affordablePieces(p *pass, pageSize int) int {
	workers := max(w.Workers, 8)
	useful := w.result.Listed / pageSize
	wasted := w.result.Pages - useful + w.reading*3/4 + p.pages
	left := 6*workers + useful/5 - wasted
	return min(workers, 2*left) // a piece wastes half a page
}

// course finds where a piece's records began, and the end that they move towards. It is not ok if they are scattered.
func (w *Walk) course(p *piece) (start, end time.Time, ok bool) {
	var rises, falls int
	for i := 1; i < len(p.times); i++ {
		switch p.times[i].Compare(p.times[i-1]) {
		case 1:
			rises++
		case -1:
			falls++
		}
	}
	start = median(p.times[:3])
	switch {
	case falls > 3*rises:
		return start, api.Later(p.From, veryEarly), true
	case rises > 3*falls:
		return start, cmp.Or(p.To, w.Now()), true
	}
	return start, end, false
}

func median(times []time.Time) time.Time {
	return slices.SortedFunc(slices.Values(times), time.Time.Compare)[len(times)/2]
}

// cutsAlong goes by the pace so far. Where that promises more pieces than may be made, each is longer than the one before
// it, since the records may end anywhere.
func (w *Walk) cutsAlong(p *pass, start, end time.Time, most int) []time.Time {
	reached := median(p.piece.times[len(p.piece.times)-3:])
	covered := max(reached.Sub(start).Abs().Seconds(), w.pieceTick().Seconds()/piecePages)
	length := end.Sub(start)
	pages := length.Abs().Seconds() / covered * float64(p.pages)
	if pages < max(2*piecePages, float64(4*p.pages)) {
		return nil
	}
	n := min(int(math.Ceil(pages/piecePages)), most)
	growth := growthFor(n, pages/piecePages)
	isAbsurd := pages > absurdFactor*float64(most)*piecePages
	if isAbsurd && end.Equal(veryEarly) {
		length = max(length, -usualHistory)
		growth = historyGrowth
		n += n / 2
	} else if isAbsurd {
		n = min(n, burstPieces)
		growth = maxGrowth
	}
	var cuts []time.Time
	for i := 1; i < n; i++ {
		share := seriesSum(growth, i) / seriesSum(growth, n)
		cuts = append(cuts, start.Add(time.Duration(share*float64(length))))
	}
	return w.within(p.piece, cuts)
}

// growthFor is the factor by which n pieces must grow, to be as long together as some of the first.
func growthFor(n int, firsts float64) float64 {
	growth := 1.0
	for seriesSum(growth, n) < firsts && growth < maxGrowth {
		growth *= 1.02
	}
	return growth
}

// seriesSum is 1 + growth + growth² and so on, with n terms.
func seriesSum(growth float64, n int) (sum float64) {
	for range n {
		sum = sum*growth + 1
	}
	return sum
}

// cutsAmong gives each of n pieces an equal share of the records that have been seen.
func (w *Walk) cutsAmong(p *piece, n int) []time.Time {
	sorted := slices.SortedFunc(slices.Values(p.times), time.Time.Compare)
	if len(sorted) == 0 || sorted[0].IsZero() {
		return nil
	}
	var cuts []time.Time
	for i := 1; i < n; i++ {
		cuts = append(cuts, sorted[i*len(sorted)/n])
	}
	return w.within(p, cuts)
}

// within rounds cuts to what a request can say, and keeps those that divide the piece.
func (w *Walk) within(p *piece, cuts []time.Time) (kept []time.Time) {
	for _, cut := range cuts {
		cut = cut.Truncate(w.pieceTick())
		if cut.After(p.From) && p.Holds(cut) {
			kept = append(kept, cut)
		}
	}
	slices.SortFunc(kept, time.Time.Compare)
	return slices.CompactFunc(kept, time.Time.Equal)
}
