package pull

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/apimirror/apimirror/schema"
	"github.com/apimirror/apimirror/schema/pg"
	"github.com/apimirror/apimirror/sync/finding"
	"github.com/apimirror/apimirror/sync/rules"
	"github.com/apimirror/apimirror/sync/walk"
)

// learned is how a resource has been found to deviate. It is kept as findings, so that it is said once and outlives the process.
type learned struct {
	habits         walk.Habits
	deletionHabits walk.Habits
	quirks         atomic.Pointer[rules.Quirks]

	countHasHidden    atomic.Bool
	countIgnoresBound atomic.Bool
	keysHoldStill     atomic.Bool
	countOutage       atomic.Pointer[time.Time] // since when every count has failed as in an outage, or nil

	solving sync.Mutex // held while records are read again

	mu       sync.Mutex
	recalled bool
	arrays   []string        // the paths of the child tables
	odd      map[string]bool // the subjects of the findings about single records and inner lists
	probes   int             // rereads since the quirks were last forgotten
	testedAt time.Time       // when that was
}

// The kinds of finding, beside the habits of a list.
const (
	volatileField     = "volatile_field"
	signedField       = "signed_field"
	unorderedField    = "unordered_field"
	listOnlyField     = "list_only_field"
	garbledText       = "garbled_text"
	cutChildList      = "cut_child_list"
	droppedBound      = "dropped_bound"
	droppedGet        = "dropped_get"
	rangeFails        = "range_fails"
	suspectCap        = "suspect_cap"
	countHasHidden    = "count_has_hidden"
	countIgnoresBound = "count_ignores_bound"
	countFails        = "count_fails"
)

var habitWords = map[walk.Habit]struct{ text, fix string }{
	walk.Capped:       {"the list of %s ends early after a fixed number of results, so it is read in parts", "nothing: it only costs a few requests"},
	walk.Unordered:    {"the list of %s is not ordered by update time, so it is read from its start each time", `sort it by update time in list.query, or set list.order = "none"`},
	walk.RecentWindow: {"with no filter by time, the list of %s has only recent records, so it is read from 1970 on", "nothing: all records are read, but a delete with no event waits for the audit"},
}

// recall loads the findings, once.
func (r *Reader) recall(ctx context.Context) error {
	l := &r.learned
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.recalled {
		return nil
	}
	var findings []finding.Finding
	err := r.table.Inspect(ctx, func(tx pg.Tx, layout *schema.Layout) (err error) {
		l.arrays = layout.Children
		findings, err = finding.Of(tx, r.resource.Name)
		return err
	})
	if err != nil {
		return err
	}
	var habits []walk.Habit
	quirks := &rules.Quirks{
		Declared:          r.resource.Dialect.Record.Volatile,
		DeclaredUnordered: r.resource.Dialect.Record.Unordered,
		ComparesGets:      r.resource.CanGet() && !r.resource.Thin(),
	}
	for _, f := range findings {
		if _, isHabit := habitWords[walk.Habit(f.Kind)]; isHabit {
			habits = append(habits, walk.Habit(f.Kind))
		}
		if err := r.recallQuirk(ctx, quirks, f); err != nil {
			return err
		}
	}
	l.habits.Reset(habits...)
	l.quirks.Store(quirks)
	l.odd = map[string]bool{}
	l.recalled = true
	l.testedAt = time.Now()
	return nil
}

func (r *Reader) recallQuirk(ctx context.Context, quirks *rules.Quirks, f finding.Finding) error {
	switch f.Kind {
	case countHasHidden:
		r.learned.countHasHidden.Store(true)
	case countIgnoresBound:
		r.learned.countIgnoresBound.Store(true)
	case countFails:
		if !r.resource.HasCount() || !r.resource.Bounded() { // the file has changed, and no count will take it back
			return r.forgetFailedCount(ctx, f.Subject)
		}
	case droppedBound:
		r.resource.DropBound(true)
	case droppedGet:
		r.resource.DropGet(true)
	case listOnlyField:
		quirks.ListOnly = append(quirks.ListOnly, f.Subject)
	default:
		return r.recallHabitual(ctx, quirks, f)
	}
	return nil
}

// testAgain has a sweep find out anew what is odd about the records. A resync also forgets the habits of the list, and
// tries a dropped bound or GET again.
func (r *Reader) testAgain(ctx context.Context, source rules.Source) error {
	kinds := []string{garbledText, cutChildList}
	if source != rules.Poll {
		kinds = append(kinds, suspectCap)
	}
	if source != rules.Poll && r.depth() > 0 { // its stream may be gone
		kinds = append(kinds, countFails)
	}
	if source == rules.Resync {
		kinds = append(kinds, string(walk.Capped), string(walk.Unordered), string(walk.RecentWindow), droppedBound, droppedGet, countIgnoresBound)
		r.learned.countIgnoresBound.Store(false)
		r.resource.DropBound(false)
		r.resource.DropGet(false)
		r.learned.habits.Reset()
	}
	if source != rules.Load {
		r.probed.Store(0)
	}
	l := &r.learned
	l.mu.Lock()
	l.odd = map[string]bool{}
	if source != rules.Poll { // a list with no bound is swept at every poll
		l.forgetTests(true)
	}
	l.mu.Unlock()
	return r.store.DB.Do(ctx, pg.Volatile, func(tx pg.Tx) error { return finding.ClearKinds(tx, r.resource.Name, kinds) })
}

// note stores a finding, and logs it the first time.
func (r *Reader) note(ctx context.Context, f finding.Finding) error {
	f.Resource = r.resource.Name
	return r.store.DB.Do(ctx, pg.Volatile, func(tx pg.Tx) error {
		isNew, err := finding.Note(tx, f)
		if isNew {
			r.store.Log.Warn(f.Text, "advice", f.Fix)
		}
		return err
	})
}

func (r *Reader) noteHabit(habit walk.Habit) {
	words := habitWords[habit]
	f := finding.Finding{Kind: string(habit), Text: fmt.Sprintf(words.text, r.resource.Name), Fix: words.fix}
	_ = r.note(context.Background(), f) // what is not stored is learned again
}
