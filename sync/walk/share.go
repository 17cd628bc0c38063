package walk

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/apimirror/apimirror/api"
	"github.com/apimirror/apimirror/sync/store"
)

// An ordered list is read in slices of time, and an idle worker takes over the end of a long one. This file only steers:
// where it cuts decides the speed, and never what is read.

const (
	// farPages is as far ahead as a pace says anything.
	farPages = 20
	// minPagesToCut is the least that a slice must seem to have left. After longWalkPages it is one page: a few requests
	// more then matter less than a last round in which one slice reads alone.
	minPagesToCut = 2
	longWalkPages = 200
	// burstPages is the least that a burst is taken to go on for.
	burstPages = 3
	// pagesPerCut is how many pages have to be read for each cut after the first ones.
	pagesPerCut = 12
	// endPages is how many pages the last slice may seem to have left before it is cut with no worker idle.
	endPages = 3
)

// share gives idle workers half of the slices that seem to have most left. Each cut costs a request or so, and a burst
// looks like much more than it is, so cuts are rationed by the pages read. It needs the lock.
func (w *Walk) share(ctx context.Context) {
	if !w.traits.Ordered || w.Workers <= 1 || w.result.Pages < w.PlannedPages {
		return
	}
	workers := w.workers()
	firstCuts := 3 * workers
	if w.Unproven { // such a list stands in for GETs, to save requests
		firstCuts = workers
	}
	for w.result.Splits < firstCuts+w.result.Pages/pagesPerCut {
		busiest, middle := w.bestCut(w.reading < workers)
		if busiest == nil {
			return
		}
		half := &slice{Span: store.Span{From: middle, To: busiest.To}, next: busiest.next, reached: middle, pace: busiest.pace}
		if w.traits.Window == 0 { // otherwise it may have to wait for the turn of the one that waits for it
			half.answered = make(chan struct{})
		}
		busiest.To = middle
		busiest.next = half
		busiest.pages = 0
		w.result.Splits++
		w.launch(ctx, half)
	}
}

// workers leaves other walks their part of the requests in flight, since a slice that only waits is a cut wasted.
func (w *Walk) workers() int {
	if w.Walks == nil {
		return w.Workers
	}
	return min(w.Workers, w.Workers/max(1, w.Walks())+1)
}

func (w *Walk) bestCut(workerIsIdle bool) (busiest *slice, middle time.Time) {
	tick := w.List.Tick()
	least := float64(minPagesToCut)
	if w.result.Pages > longWalkPages {
		least = 1
	}
	mostPages := 0.0
	for _, s := range w.slices {
		left := cmp.Or(s.To, w.Now()).Sub(s.reached)
		keepsUndated := s.From.IsZero() && w.traits.Fallback // they come last, so this slice has to go to the end
		if s.pace == 0 || left < 4*tick || keepsUndated {
			continue
		}
		if !workerIsIdle && !s.hidesTheEnd(left) {
			continue
		}
		if pages := s.pagesLeft(left, least); pages > mostPages {
			busiest = s
			mostPages = pages
			middle = s.reached.Add(max(s.keeps(left), 2*tick)).Truncate(min(tick, time.Second))
		}
	}
	return busiest, middle
}

// hidesTheEnd is true for the last slice, while that seems long. Records are often densest at the list's end, and finding
// it takes one cut after another. So those cuts wait for no worker, or all would wait for them at last.
func (s *slice) hidesTheEnd(left time.Duration) bool {
	for later := s.next; later != nil; later = later.next {
		if !later.isEmpty {
			return false
		}
	}
	return s.pages > 0 && left/s.pace > endPages
}

// pagesLeft is a guess, and 0 for a slice that has less than the least that is worth a cut.
func (s *slice) pagesLeft(left time.Duration, least float64) float64 {
	byPace := float64(left) / float64(s.pace)
	if byPace < least {
		return 0
	}
	// Where records get denser, a slice lasts longer than its pace promises.
	return min(byPace, farPages) + float64(s.pages)/2
}

// keeps is how much of what is left stays with a slice at a cut.
func (s *slice) keeps(left time.Duration) time.Duration {
	half := left / 20 * 11 // a little more, since the new slice begins a request later
	switch {
	case s.pages == 0:
		return half
	case s.next == nil: // more records are recent than old
		return left / 3 * 2
	case s.next.isEmpty:
		// It is in a burst that may end anywhere between some pages on and its own end: halfway on a scale of ratios.
		return min(left/2, time.Duration(math.Sqrt(float64(left)*float64(s.pace)*burstPages)))
	default:
		return half
	}
}

// steer notes how far a slice has come, and how fast.
func (s *slice) steer(p *pass, records []api.Record) {
	s.pages++
	s.first = cmp.Or(s.first, p.lowest)
	first := slices.IndexFunc(records, func(r api.Record) bool { return !r.Listed.IsZero() && !r.Listed.Before(p.From) })
	if first >= 0 {
		s.reached = p.last()
		s.pace = max(s.reached.Sub(records[first].Listed), 1)
	}
}
