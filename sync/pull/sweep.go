package pull

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/apimirror/apimirror/api"
	"github.com/apimirror/apimirror/schema/pg"
	"github.com/apimirror/apimirror/sync/finding"
	"github.com/apimirror/apimirror/sync/rules"
	"github.com/apimirror/apimirror/sync/store"
	"github.com/apimirror/apimirror/sync/walk"
)

const (
	// minPagesToSave spares a write for a small stream that has only waited for its turn.
	minPagesToSave = 5
	// MaxProbed is how many streams of a round are tested for a recent window. All of them have the same API.
	MaxProbed = 10
	// A list in no order is cut into pieces after some pages. One of many streams waits longer, since the others keep the API busy.
	cutFlatAfter   = 3
	cutOthersAfter = 20
)

// sweeper walks one whole stream.
type sweeper struct {
	*Stream
	origin      store.Origin
	tags        *api.Tags // nil if the list takes none
	earlierTags int

	mu    sync.Mutex // guards sweep while a list is read
	sweep *store.Sweep
	// untimed is set while its Tail is by this machine's clock, since the provider has not answered yet.
	untimed atomic.Bool

	seen       seenKeys
	overlaps   overlaps
	unreported atomic.Int64 // records that the round has not been told of
	ownListed  atomic.Int64 // Listed counts those of all streams
}

// sweep reads all of the stream. The store then has to end it.
func (s *Stream) sweep(ctx context.Context, task store.Task) (ended, error) {
	untimed := task.Run == 0 && !s.client.Clock.Known()
	sweep, err := task.Resume(providerNow(s.client))
	if err != nil {
		return ended{}, err
	}
	sw := &sweeper{Stream: s, sweep: sweep, origin: s.origin(task.Source)}
	sw.untimed.Store(untimed)
	sw.origin.Whole = true
	if task.Lost {
		sw.origin.LostBefore = task.Settled.Time
	}
	if err := sw.loadTags(ctx); err != nil {
		return ended{}, err
	}
	if err := sw.readLists(ctx); err != nil {
		return ended{}, err
	}
	if sw.hasShrunk() {
		if err := s.checkParent(ctx); err != nil {
			return ended{}, err
		}
	}
	if err := sw.saveTags(ctx); err != nil {
		return ended{}, err
	}
	sweep.Seen = sw.seen.moveTo(sweep.Seen)
	sweep.Start = s.source.Traits().Start // it may have rolled on meanwhile
	to := store.Cursor{Settled: sweep.Tail.Add(-s.store.Overlap), Tokens: sweep.Tokens}
	move := store.Move{Scope: s.scope, Clock: &s.client.Clock, Swept: sweep.Began, To: to}
	return ended{Result: store.Result{Move: move, Read: sw.unreported.Load()}, sweep: sweep}, nil
}

func (s *sweeper) readLists(ctx context.Context) error {
	queries := s.Queries()
	whole := walk.Whole{Resumed: s.sweep.Task.Run != 0, TryEarlyBound: s.windowEffort()}
	for s.sweep.List < len(queries) {
		if err := s.readList(ctx, queries[s.sweep.List], whole, len(queries) == 1); err != nil {
			return err
		}
		s.sweep.List++
		s.sweep.Spans = nil
		s.sweep.Oldest = time.Time{}
	}
	return s.readMoved(ctx, queries[:len(queries)-1])
}

func (s *sweeper) readList(ctx context.Context, query api.Query, whole walk.Whole, isOnlyList bool) error {
	w := s.newWalk(ctx, query)
	w.Count = func(records, total int) { s.count(records, total, isOnlyList) }
	w.Save = func(left []store.Span) error { return s.save(ctx, left, w.Result()) }
	w.CutAfter = s.cutAfter()
	w.Walks = func() int { return len(s.sweeps) }
	if !isOnlyList {
		w.Take = s.overlaps.watch(s.sweep.List, s.sweep.Tail.Add(-s.store.Overlap), w.Take)
	}
	if !whole.Resumed && s.sweep.Task.Source != rules.Load {
		w.Expected = s.sweep.RowsBefore
	}
	whole.Left = s.sweep.Spans
	whole.Ranged = s.sweep.Ranged
	whole.Oldest = s.sweep.Oldest
	if !s.untimed.Load() {
		whole.Began = s.sweep.Tail
	}
	if err := s.list(ctx, w, func() error { return w.RunWhole(ctx, whole) }); err != nil {
		return err
	}
	if w.List.Traits().Tokened {
		s.sweep.Tokens = append(s.sweep.Tokens, w.Result().Token)
	}
	if err := s.noteSuspectCap(ctx, w.Result().SuspectCap); err != nil {
		return err
	}
	return s.noteRange(ctx, w.Result())
}

func (s *sweeper) noteSuspectCap(ctx context.Context, results int) error {
	if results == 0 || s.resource.Lister.Cap > 0 {
		return nil
	}
	return s.note(ctx, finding.Finding{
		Kind: suspectCap,
		Text: fmt.Sprintf("the list of %s ends after exactly %d records, and no request can show whether the API has more", s.resource.Name, results),
		Fix:  "if the API limits its results, set list.until or list.range, or sort by update time; if it gives a count, set list.total",
	})
}

// readMoved reads what has changed in some lists since the sweep began. A record may have moved there from a later list.
func (s *sweeper) readMoved(ctx context.Context, queries []api.Query) error {
	if !s.resource.Bounded() || !s.resource.Stamped() {
		return nil
	}
	changed := store.Span{From: s.sweep.Tail.Truncate(time.Second)}
	for _, query := range queries {
		w := s.newWalk(ctx, query)
		if err := s.list(ctx, w, func() error { return w.Run(ctx, changed) }); err != nil {
			return err
		}
	}
	return nil
}

// learnTail follows each page, so the first one sets the time right before any progress is saved.
func (s *sweeper) learnTail() {
	if !s.untimed.Swap(false) {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sweep.Tail, _ = s.client.Clock.Range(s.store.DB.Clock.Local(s.sweep.Began))
}

func (s *sweeper) cutAfter() int {
	switch {
	case s.earlierTags > 0: // the requests of pieces differ from sweep to sweep, so no ETag would fit
		return 0
	case s.depth() > 0:
		return cutOthersAfter
	default:
		return cutFlatAfter
	}
}

// noteRange says once that list.range does not work, and takes that back when it does.
func (s *sweeper) noteRange(ctx context.Context, result walk.Result) error {
	if result.RangeFailed {
		return s.note(ctx, finding.Finding{
			Kind: rangeFails,
			Text: fmt.Sprintf("the API refuses or ignores list.range of %s, or leaves records out for it, so the list is read one page at a time", s.resource.Name),
			Fix:  "correct list.range with the help of `apimirror check`, or remove it",
		})
	}
	if result.Splits == 0 {
		return nil
	}
	return s.store.DB.Do(ctx, pg.Volatile, func(tx pg.Tx) error { return finding.Clear(tx, s.resource.Name, rangeFails) })
}

func (s *sweeper) windowEffort() walk.Effort {
	task := s.sweep.Task
	switch {
	case s.depth() > 0 && (task.Priority != store.ForSweep || s.probed.Add(1) > MaxProbed):
		return walk.Never
	case task.Source == rules.Audit && s.resource.CanGet(): // GETs keep the rows that a window hides
		return walk.IfCheap
	default:
		return walk.AtAnyCost
	}
}

func (s *sweeper) newWalk(ctx context.Context, query api.Query) *walk.Walk {
	query.Background = s.sweep.Task.Priority == store.ForSweep
	query.Tags = s.tags
	w := s.applying(ctx, s.sparing(query, s.sweep.Task), s.origin)
	w.Take = s.unlessForeign(ctx, s.unlessKeysChange(ctx, w.Take))
	if s.sweep.Task.Empty && s.resource.CanGet() { // no row can be missing, and no mark waits for this list
		return w
	}
	write := w.Take
	w.Take = func(page api.Page) <-chan error {
		if err := s.see(ctx, page.Records); err != nil {
			return outcome(err)
		}
		return write(page)
	}
	return w
}

func (s *sweeper) see(ctx context.Context, records []api.Record) error {
	if full := s.seen.add(records); !full {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.saveLocked(ctx)
}

func (s *sweeper) count(records, total int, isOnlyList bool) {
	s.learnTail()
	s.ownListed.Add(int64(records))
	s.Listed.Add(int64(records))
	s.unreported.Add(int64(records))
	if isOnlyList && s.depth() == 0 {
		s.Total.Store(int64(total))
	}
}

func (s *sweeper) save(ctx context.Context, left []store.Span, result walk.Result) error {
	if s.depth() > 0 && result.Pages < minPagesToSave {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sweep.Spans = left
	s.sweep.Ranged = result.Ranged
	s.sweep.Oldest = api.Earliest(s.sweep.Oldest, result.Oldest)
	return s.saveLocked(ctx)
}

func (s *sweeper) saveLocked(ctx context.Context) error {
	s.sweep.Seen = s.seen.moveTo(s.sweep.Seen)
	return s.table.SaveSweep(ctx, s.sweep, s.unreported.Swap(0), s.Total.Load())
}
