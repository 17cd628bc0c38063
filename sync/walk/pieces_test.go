package walk

import (
	"context"
	"errors"
	"iter"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/apimirror/apimirror/api"
	"github.com/apimirror/apimirror/sync/store"
)

// rangedList filters by creation, and keeps the order of its records.
type rangedList struct {
	fakeList
	ignoresRange bool
	requests     atomic.Int64
	failAfter    int64
}

var errKilled = errors.New("killed")

func (l *rangedList) List(ctx context.Context, query api.Query) iter.Seq2[api.Page, error] {
	part := l.fakeList
	part.all = nil
	for _, record := range l.all {
		if l.ignoresRange || query.Range.Holds(record.Created) {
			part.all = append(part.all, record)
		}
	}
	return func(yield func(api.Page, error) bool) {
		for page, err := range part.List(ctx, query) {
			if l.requests.Add(1) > l.failAfter && l.failAfter > 0 {
				err = errKilled
			}
			if !yield(page, err) {
				return
			}
		}
	}
}

const year = 365 * 24 * float64(time.Hour)

// createdAt makes 500 pages, newest first.
func createdAt(age func(x float64) float64) *rangedList {
	const records = 10_000
	list := &rangedList{fakeList: fakeList{size: 20, latency: time.Second, traits: api.Traits{PageSize: 20, RangeTick: time.Second}}}
	for i := range records {
		created := time.Now().Add(-24*time.Hour - time.Duration(age(float64(i)/records))).Truncate(time.Second)
		list.all = append(list.all, api.Record{Key: strconv.Itoa(i), Created: created})
	}
	slices.SortFunc(list.all, func(a, b api.Record) int { return b.Created.Compare(a.Created) })
	return list
}

func evenly(x float64) float64 { return 5 * year * x }

func walkInPieces(list *rangedList) (*Walk, map[string]int) {
	w, taken := newTestWalk(&list.fakeList)
	w.List = list
	w.Workers = 16
	w.CutAfter = 3
	return w, taken
}

// The clock is simulated, so "rounds" counts requests in sequence, not time.
func TestAListWithARangeIsReadWholeAndInParallel(t *testing.T) {
	bursts := func(n int, width time.Duration) func(float64) float64 {
		return func(x float64) float64 {
			burst, within := math.Modf(x * float64(n))
			return rand.New(rand.NewPCG(uint64(burst), 0)).Float64()*5*year + within*float64(width)
		}
	}
	shuffle := func(l *rangedList) {
		rand.New(rand.NewPCG(1, 2)).Shuffle(len(l.all), func(i, j int) { l.all[i], l.all[j] = l.all[j], l.all[i] })
	}
	for name, c := range map[string]struct {
		age                    func(float64) float64
		change                 func(*rangedList)
		maxRounds, maxRequests int64
	}{
		"even":          {evenly, nil, 70, 640},
		"mostly recent": {func(x float64) float64 { return math.Pow(x, 4) * 5 * year }, nil, 80, 670},
		"mostly old":    {func(x float64) float64 { return (1 - x*x*x) * 5 * year }, nil, 80, 670},
		"one import":    {func(x float64) float64 { return year + x*float64(time.Hour) }, nil, 100, 680},
		"41 bursts":     {bursts(41, time.Minute), nil, 80, 750},
		"487 bursts":    {bursts(487, time.Second), nil, 80, 750},
		"one instant":   {func(float64) float64 { return year }, nil, 510, 510},
		"oldest first":  {evenly, func(l *rangedList) { slices.Reverse(l.all) }, 70, 640},
		"in no order":   {evenly, shuffle, 100, 640},
		"capped":        {evenly, func(l *rangedList) { shuffle(l); l.cap = 500 }, 150, 900},
		"range ignored": {evenly, func(l *rangedList) { l.ignoresRange = true }, 550, 550},
		"out of place":  {evenly, func(l *rangedList) { l.all[9000].Created = l.all[30].Created }, 70, 640},
	} {
		test := func(t *testing.T) {
			began, list := time.Now(), createdAt(c.age)
			if c.change != nil {
				c.change(list)
			}
			w, taken := walkInPieces(list)
			err := w.RunWhole(t.Context(), Whole{Began: began})
			rounds, requests := int64(time.Since(began).Seconds()), list.requests.Load()
			t.Logf("%s: %d rounds, %d requests", name, rounds, requests)
			if err != nil || len(taken) != len(list.all) || w.Result().Listed != len(taken) || rounds > c.maxRounds || requests > c.maxRequests {
				t.Errorf("%s: %d records, %d counted, in %d rounds and %d requests, %v", name, len(taken), w.Result().Listed, rounds, requests, err)
			}
		}
		t.Run(name, func(t *testing.T) { synctest.Test(t, test) })
	}
}

func TestPiecesResume(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		list := createdAt(evenly)
		list.failAfter = 400
		first, before := walkInPieces(list)
		var left atomic.Pointer[[]store.Span]
		first.Save = func(spans []store.Span) error {
			left.Store(&spans)
			return nil
		}
		if err := first.RunWhole(t.Context(), Whole{Began: time.Now()}); !errors.Is(err, errKilled) {
			t.Fatal(err)
		}
		list.failAfter = 0
		list.requests.Store(0)
		second, after := walkInPieces(list)
		err := second.RunWhole(t.Context(), Whole{Began: time.Now(), Left: *left.Load(), Ranged: true, Resumed: true})
		for key := range before {
			after[key]++
		}
		if err != nil || len(after) != len(list.all) || list.requests.Load() > 350 {
			t.Errorf("%d records, and %d requests after the restart, %v", len(after), list.requests.Load(), err)
		}
	})
}

// spiedList calls a function before each request for a span.
type spiedList struct {
	*fakeList
	before func(api.Query)
}

func (l spiedList) List(ctx context.Context, query api.Query) iter.Seq2[api.Page, error] {
	l.before(query)
	return l.fakeList.List(ctx, query)
}

func TestAPieceAtACapIsCutThoughAnotherFindsThatCapFirst(t *testing.T) {
	now := time.Now().Truncate(time.Second)
	list := &fakeList{size: 20, cap: 80, traits: api.Traits{Bounded: true, Until: true, Stamped: true, PageSize: 20}}
	for i := range 81 {
		list.all = append(list.all, api.Record{Key: strconv.Itoa(i), Listed: now.Add(time.Duration(i-100) * time.Hour)})
	}
	list.all[40], list.all[80] = list.all[80], list.all[40] // so the cap hides a record that is neither old nor new
	piece := store.Span{From: now.Add(-200 * time.Hour), To: now}
	w, taken := newTestWalk(list)
	w.CutAfter = 3
	w.List = spiedList{list, func(query api.Query) {
		if isProof := query.From.After(piece.From); isProof {
			w.Habits.learnCap(list.cap)
		}
	}}
	if err := w.RunWhole(t.Context(), Whole{Began: now, Left: []store.Span{piece}}); err != nil || len(taken) != len(list.all) {
		t.Errorf("%d of %d records, %v", len(taken), len(list.all), err)
	}
}
