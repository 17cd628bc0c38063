package walk

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/apimirror/apimirror/api"
	"github.com/apimirror/apimirror/sync/store"
)

// List is a list of the provider's.
type List interface {
	Traits() api.Traits
	// Tick is the finest difference between two bounds.
	Tick() time.Duration
	List(context.Context, api.Query) iter.Seq2[api.Page, error]
}

// Walk is one reading of a list. If the list is ordered, it cuts a slice in two whenever a worker is idle.
type Walk struct {
	List    List
	Query   api.Query // what every request has in common
	Habits  *Habits
	Now     func() time.Time // the provider's time
	Overlap time.Duration    // how late a change may become visible
	Workers int
	Take    func(api.Page) <-chan error // yields once the page's records are committed

	// These are optional.
	Save     func(left []store.Span) error // called now and then
	Count    func(records, total int)      // called for each page, with the provider's count of the whole list or 0
	Holds    func() int64                  // how many of the list's records are known to exist
	Walks    func() int                    // how many share the Workers just now
	MaxPages int
	// PlannedPages is about how many the spans have, if they are even already. Until those are read, no cut is made.
	PlannedPages int
	Unproven     bool // what it misses is read in another way, so the ends of an ordered list need no proof
	// CutAfter is how many pages of a whole list in no order are read before it is cut into pieces. With 0 it never is.
	CutAfter int
	Expected int64 // about how many records that list has, or 0

	traits api.Traits
	group  *errgroup.Group
	// turns has a place for each worker, since there can be far more windows or pieces.
	turns    chan struct{}
	inPieces bool
	// wasCutBefore is set if its pieces are what an interrupted walk has left.
	wasCutBefore bool

	mu       sync.Mutex
	result   Result
	slices   []*slice
	reading  int       // the slices that have not had their last page
	began    time.Time // on the provider's clock
	savedAt  time.Time
	longest  int   // the most records that a piece has had
	overflow error // some records could not be reached, and the walk went on behind them
}

// Result is what a walk has seen.
type Result struct {
	Listed, Pages, Splits int
	Total                 int // the provider's own count of the whole list, or 0
	Oldest, Newest        time.Time
	SuspectCap            int // the round number at which the list ended, if no request can show whether that is a cap
	TriedEarlyBound       bool
	Ranged                bool   // its spans are those of list.range
	RangeFailed           bool   // that was tried, and did not work
	Token                 string // the last sync token that a page gave
}

// ErrEnough ends a walk that has read its MaxPages.
var ErrEnough = errors.New("the list costs more than it saves")

// maxStalls is how often a slice starts again, as after an expired cursor, without getting further.
const maxStalls = 2

// Result is complete once Run has returned.
func (w *Walk) Result() Result {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.result
}

// Ordered reports whether the list can be taken to come oldest change first.
func (w *Walk) Ordered() bool { return w.List.Traits().Ordered && !w.Habits.Has(Unordered) }

// Run reads the spans.
func (w *Walk) Run(ctx context.Context, spans ...store.Span) error {
	err := w.run(ctx, spans)
	if !errors.Is(err, errUnordered) {
		return err
	}
	w.Habits.learn(Unordered)
	earliest := slices.MinFunc(spans, func(a, b store.Span) int { return a.From.Compare(b.From) })
	return w.run(ctx, []store.Span{{From: earliest.From}})
}

func (w *Walk) run(ctx context.Context, spans []store.Span) error {
	w.traits = w.List.Traits()
	w.traits.Ordered = w.Ordered()
	w.group, ctx = errgroup.WithContext(ctx)
	w.mu.Lock()
	w.slices = nil
	w.reading = 0
	w.savedAt = time.Now()
	turns := max(1, w.Workers)
	if w.inPieces { // one that waits for its last write makes no request
		turns += turns / 4
	}
	w.turns = make(chan struct{}, turns)
	var previous *slice
	for _, span := range w.cutIntoWindows(spans) {
		s := &slice{Span: span, reached: span.From}
		if previous != nil && previous.To.Equal(s.From) {
			previous.next = s
		}
		w.launch(ctx, s)
		previous = s
	}
	w.mu.Unlock()
	if err := w.group.Wait(); err != nil {
		return err
	}
	return w.overflow
}

// launch needs the lock.
func (w *Walk) launch(ctx context.Context, s *slice) {
	w.slices = append(w.slices, s)
	w.reading++
	w.group.Go(func() error {
		if w.traits.Window > 0 || w.inPieces {
			w.turns <- struct{}{}
			defer func() { <-w.turns }()
		}
		for stalls := 0; ; stalls++ {
			from := w.spanOf(s).From
			err := w.readSlice(ctx, s)
			if w.spanOf(s).From.After(from) {
				stalls = 0
			}
			if stalls >= maxStalls || !mayPass(err) {
				return err
			}
		}
	})
}

// mayPass is true for an error that a fresh start may not meet.
func mayPass(err error) bool {
	kind := api.KindOf(err)
	return kind == api.Refused || kind == api.Malformed || kind == api.Unreachable
}

func (w *Walk) readSlice(ctx context.Context, s *slice) error {
	var err error
	switch {
	case w.traits.Ordered:
		err = w.readOrdered(ctx, s, w.spanOf(s).From)
	case w.inPieces:
		err = w.readPiece(ctx, s)
	default:
		err = w.readUnordered(ctx, s, w.spanOf(s))
	}
	w.mu.Lock()
	s.noteAnswer()
	w.mu.Unlock()
	if err == nil {
		w.finished(ctx, s)
	}
	if err = cmp.Or(w.awaitWrites(s, 0), err); err != nil {
		return err
	}
	return w.committed(s, time.Time{}, true)
}
