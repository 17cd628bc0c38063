package store

import (
	"fmt"
	"time"

	"github.com/apimirror/apimirror/api"
	"github.com/apimirror/apimirror/schema"
	"github.com/apimirror/apimirror/schema/pg"
	"github.com/apimirror/apimirror/sync/rules"
)

// plan is a batch's decisions, by what they lead to.
type plan struct {
	writes, removals        []rules.Decision // of rows
	clears, updates, raises []rules.Decision // of marks
	twins                   twinsByKey       // see moves.go
	added                   int64            // the writes that make a new row

	queued, marked, wanted bool // it has left calls, marks or tasks
}

func (p *plan) onlyAdds() bool {
	others := len(p.removals) + len(p.clears) + len(p.updates) + len(p.raises) + len(p.twins)
	return int(p.added) == len(p.writes) && others == 0
}

func (x *txn) rules(origin Origin) rules.Rules {
	t := x.table
	return rules.Rules{
		Overlap:     t.store.Overlap,
		FirstDelay:  t.store.FirstDelay,
		Now:         t.db.Clock.Now(),
		Ahead:       t.store.Provider.At(t.db.Clock.Local(x.now)).Sub(x.now).Round(time.Millisecond) + origin.Ahead,
		ConfirmedAt: x.confirmedAt.Time,
		ListWorked:  pg.TimeIf(!origin.ListWorked.IsZero(), t.db.Clock.Moment(origin.ListWorked)),
		Sweeping:    origin.Whole,
	}
}

func (x *txn) plan(batch []rules.Facts, origin Origin) (*plan, error) {
	p := &plan{}
	r := x.rules(origin)
	news := &schema.News{}
	paths := x.identifyingPaths()
	observesAll := x.observesAll(paths)
	observedInVain := false
	for i := range batch {
		d := r.Decide(&batch[i])
		if d.Write {
			if repeats := x.Observe(news, d.JSON, d.Integer); repeats || !observesAll {
				d.Problem = ambiguity(d.JSON, paths)
			}
			if d.Problem != "" {
				observedInVain = true
				continue
			}
			if scope, id := api.SplitKey(d.Key, x.depth); !x.Holds(scope.Parts(), id) {
				d.Partial = true
				d.Problem = fmt.Sprintf("its key has text, and that of %s cannot stop being a number while a view or a long query uses it", x.Name)
				d = r.Decide(d.Facts)
			}
		}
		if d.Uncounted {
			return nil, errUncounted
		}
		p.add(d)
	}
	if observedInVain { // now that those records have their problems, they fail, and change no column
		return x.plan(batch, origin)
	}
	if news.Any() {
		return nil, newsError{news}
	}
	return p, x.findMoves(p, origin)
}

func (p *plan) add(d rules.Decision) {
	if d.Write {
		p.writes = append(p.writes, d)
		p.added += rowsAdded(d)
	} else if d.Remove {
		p.removals = append(p.removals, d)
	}
	switch {
	case d.Raise != "":
		p.raises = append(p.raises, d)
	case d.Clear:
		p.clears = append(p.clears, d)
	case d.Update != nil || d.Sure:
		p.updates = append(p.updates, d)
	}
}

func (x *txn) carryOut(p *plan, origin Origin) error {
	// Marks come last, because the inbox waits for those that this transaction has locked.
	steps := []func(*plan, Origin) error{
		x.queueCalls,
		x.write,
		x.remove,
		x.count,
		x.wantNested,
		x.raise,
		x.answerMarks,
		x.followMoves,
	}
	for _, step := range steps {
		if err := step(p, origin); err != nil {
			return err
		}
	}
	return nil
}

func (t *Table) report(p *plan) {
	t.Added.Add(p.added)
	t.Changed.Add(int64(len(p.writes)) - p.added)
	if p.marked || len(p.updates) > 0 {
		t.store.Marked.Ring()
	}
	if p.wanted {
		t.store.Wanted.Ring()
	}
	if p.queued {
		t.store.Queued.Ring()
	}
}
