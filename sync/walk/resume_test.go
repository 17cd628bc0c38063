package walk

import (
	"context"
	"iter"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/apimirror/apimirror/api"
	"github.com/apimirror/apimirror/sync/store"
)

// countedList gives with each page the number of records that match.
type countedList struct {
	*rangedList
	afterFirstRequest func()
}

func (l *countedList) List(ctx context.Context, query api.Query) iter.Seq2[api.Page, error] {
	return func(yield func(api.Page, error) bool) {
		total := 0
		for _, record := range l.all {
			if query.Range.Holds(record.Created) && !record.Listed.Before(query.From) {
				total++
			}
		}
		for page, err := range l.rangedList.List(ctx, query) {
			page.Total = total
			if l.requests.Load() == 1 && l.afterFirstRequest != nil {
				l.afterFirstRequest()
			}
			if !yield(page, err) {
				return
			}
		}
	}
}

// youngList has a range, a bound and a count, and no record that is too old for a recent window.
func youngList() *countedList {
	list := createdAt(func(x float64) float64 { return x * year / 2 })
	list.all = list.all[:1000]
	list.traits.Bounded = true
	list.traits.Stamped = true
	for i := range list.all {
		list.all[i].Listed = list.all[i*7%len(list.all)].Created
	}
	return &countedList{rangedList: list}
}

func TestTheLastPiecesOfAnInterruptedWalkAreNotTakenForTheWholeList(t *testing.T) {
	for _, pieces := range []int{1, 2} {
		synctest.Test(t, func(t *testing.T) {
			list := youngList()
			left := []store.Span{
				{From: list.all[302].Created, To: list.all[200].Created},
				{From: list.all[702].Created, To: list.all[600].Created},
			}
			w, taken := walkInPieces(list.rangedList)
			w.List = list
			err := w.RunWhole(t.Context(), Whole{
				Began: time.Now(), Left: left[:pieces], Ranged: true, Resumed: true,
				Oldest: list.all[len(list.all)-1].Created, TryEarlyBound: AtAnyCost,
			})
			if err != nil || len(taken) != 102*pieces || len(w.Habits.known) > 0 {
				t.Errorf("%d pieces: %d records, habits %v, %v", pieces, len(taken), w.Habits.known, err)
			}
		})
	}
}

func TestAListThatGrowsDuringTheWalkHasNoRecentWindow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		list := youngList()
		all := slices.Clone(list.all)
		for i := range 30 {
			all[i].Listed = time.Now()
		}
		list.all = all[30:]
		list.afterFirstRequest = func() { list.all = all }
		w, taken := newTestWalk(&list.fakeList)
		w.List = list
		err := w.RunWhole(t.Context(), Whole{Began: time.Now(), TryEarlyBound: AtAnyCost})
		if err != nil || len(taken) != len(all) || w.Habits.Has(RecentWindow) {
			t.Errorf("%d records, habits %v, %v", len(taken), w.Habits.known, err)
		}
	})
}
