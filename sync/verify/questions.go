package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/apimirror/apimirror/api"
	"github.com/apimirror/apimirror/sync/pull"
	"github.com/apimirror/apimirror/sync/rules"
	"github.com/apimirror/apimirror/sync/status"
	"github.com/apimirror/apimirror/sync/store"
	"github.com/apimirror/apimirror/sync/walk"
)

const (
	sampleSize = 5
	// maxQuestioned is how many lists of a resource get the further questions.
	maxQuestioned = 20
)

// readAll compares every list of the resource.
func (e *examination) readAll(ctx context.Context) error {
	e.reader.Listed.Store(0)
	var questioned atomic.Int32
	err := e.reader.EachStream(ctx, func(ctx context.Context, s *pull.Stream) error {
		return e.readStream(ctx, s, questioned.Add(1) <= maxQuestioned)
	})
	e.result.Compared = e.reader.Listed.Load()
	if err != nil {
		return err
	}
	if err := e.countEachOnce(ctx); err != nil {
		return err
	}
	return e.compareGets(ctx)
}

// countEachOnce corrects a count that is above the table's, since a list that is read in parts gives some records twice.
func (e *examination) countEachOnce(ctx context.Context) error {
	progress, err := e.table.Progress(ctx)
	if err != nil || e.result.Compared <= progress.Rows {
		return err
	}
	seen, err := e.countSeen(ctx, "")
	e.result.Compared = int64(seen)
	return err
}

func (e *examination) readStream(ctx context.Context, s *pull.Stream, thorough bool) error {
	for _, query := range s.Queries() {
		err := s.WithFallback(ctx, func() error { return e.readList(ctx, s, query, thorough) })
		if err != nil {
			e.mu.Lock()
			e.unread = append(e.unread, string(s.Owner.Scope()))
			e.mu.Unlock()
			if isRefusedBelowHidden(ctx, s, err) {
				e.evidence(belowHiddenEvidence)
				return nil
			}
			return e.doubtIfAPI(e.subject(query), err)
		}
	}
	if thorough {
		_ = s.TryGet(ctx) // without a GET, lists give the second looks
	}
	return nil
}

func (e *examination) subject(query api.Query) string {
	subject := "the list"
	if len(query.Owner.Ancestors)+len(query.Each) > 0 {
		subject += " at " + e.table.Resource.Describe(query)
	}
	if account := query.Owner.Account.Name; account != "" {
		subject += " of " + account
	}
	return subject + ": "
}

func (e *examination) newWalk(s *pull.Stream, query api.Query) *walk.Walk {
	query.Background = true
	w := s.NewWalk(query, e.sink)
	w.Workers = 1 // a load cuts the list into slices, so this follows one cursor to the end
	return w
}

func (e *examination) readList(ctx context.Context, s *pull.Stream, query api.Query, thorough bool) (err error) {
	w := e.newWalk(s, query)
	w.Count = func(records, total int) {
		e.reader.Listed.Add(int64(records))
		e.reader.Total.Store(int64(total))
	}
	traits := w.List.Traits()
	whole := walk.Whole{Began: e.changingFrom.Add(-time.Second)}
	if thorough {
		whole.TryEarlyBound = walk.Always
	}
	defer func() {
		if err != nil { // it may be read again, in another way
			e.reader.Listed.Add(-int64(w.Result().Listed))
		}
	}()
	if err := w.RunWhole(ctx, whole); err != nil {
		return err
	}
	e.evidence("the whole list, to a proven end")
	result := w.Result()
	if traits.Fallback && w.Habits.Has(walk.Capped) {
		e.doubt("the list is capped, and no filter by time reaches the records that have no update time")
	}
	if err := e.compareCount(ctx, w, result); err != nil {
		return err
	}
	if !thorough || !traits.Bounded || !traits.Stamped {
		return nil
	}
	if result.TriedEarlyBound {
		e.evidence(`a very early "changed since"`)
	}
	return e.askOtherCuts(ctx, s, query, result)
}

// compareCount holds the provider's count against the records that all passes together gave.
func (e *examination) compareCount(ctx context.Context, w *walk.Walk, result walk.Result) error {
	if result.Total == 0 {
		return nil
	}
	e.evidence("its own count")
	if result.Listed >= result.Total {
		return nil
	}
	seen, err := e.countSeen(ctx, string(w.Query.Owner.Scope()))
	if err != nil || seen >= result.Total {
		return err
	}
	for page, err := range w.List.List(ctx, w.Query) { // only the first, for its count
		if err == nil && page.Total == result.Total { // otherwise it has changed meanwhile
			e.doubt(fmt.Sprintf("%sit has %d records by its own count, but gave %d", e.subject(w.Query), result.Total, seen))
		}
		return err
	}
	return nil
}

// askOtherCuts lists from some times within the list. What the whole list lacked then shows as a difference.
func (e *examination) askOtherCuts(ctx context.Context, s *pull.Stream, query api.Query, whole walk.Result) error {
	if whole.Pages < 2 || !whole.Newest.After(whole.Oldest) {
		return nil
	}
	quarter := whole.Newest.Sub(whole.Oldest) / 4
	for i := 1; i <= 3; i++ {
		w := e.newWalk(s, query)
		if w.Ordered() {
			w.MaxPages = 1
		} else if i != 2 { // in no order, only the whole of a cut tells anything
			continue
		}
		err := w.Run(ctx, store.Span{From: whole.Oldest.Add(time.Duration(i) * quarter)})
		if err != nil && !errors.Is(err, walk.ErrEnough) {
			return err
		}
	}
	e.evidence("other cuts")
	return nil
}

// keepSample keeps the records whose keys hash lowest, which spreads them over the list.
func (e *examination) keepSample(reads []rules.Read) {
	hash := func(record api.Record) uint64 { return xxhash.Sum64String(record.Key) }
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, read := range reads {
		i, known := slices.BinarySearchFunc(e.sample, hash(read.Record), func(r api.Record, h uint64) int { return cmp.Compare(hash(r), h) })
		if !known && i < sampleSize && read.Storable() {
			e.sample = slices.Insert(e.sample, i, read.Record)
			e.sample = e.sample[:min(len(e.sample), sampleSize)]
		}
	}
}

// compareGets finds a list that is behind its GETs, as one from a cache or an index is.
func (e *examination) compareGets(ctx context.Context) error {
	resource := e.table.Resource
	if !e.reader.HasGet() || !resource.Stamped() || resource.Thin() {
		return nil
	}
	var newer []rules.Read
	answered := 0
	for _, listed := range e.sample {
		got, err := e.reader.Get(ctx, store.Lease{Key: listed.Key, Raw: listed.JSON})
		if err != nil || got.Gone || got.Archived { // a question that the API cannot answer only shortens the evidence
			continue
		}
		answered++
		if got.Stamp.After(listed.Stamp) {
			newer = append(newer, got)
		}
	}
	if answered > 0 {
		e.evidence(status.Count(int64(answered), "GET"))
	}
	return e.addGets(ctx, newer)
}
