package store

import (
	"slices"
	"time"

	"github.com/apimirror/apimirror/api"
	"github.com/apimirror/apimirror/schema"
	"github.com/apimirror/apimirror/schema/pg"
	"github.com/apimirror/apimirror/sync/rules"
)

// What an action fires on.
const (
	OnMatch  = "match"
	OnChange = "change"
	OnDelete = "delete"
)

// Action is the part of an action that decides which calls are queued.
type Action struct {
	Name, Resource, Trigger, Condition string
	Since                              time.Time // when it was first configured
}

// queueCalls hands each change that is news to the actions that it may concern.
func (x *txn) queueCalls(p *plan, origin Origin) error {
	r := x.rules(origin)
	writes, err := x.withoutReveals(r, p.writes)
	if err != nil {
		return err
	}
	joined, err := x.whenAccountsJoined(p)
	if err != nil {
		return err
	}
	var held []rules.Decision
	for _, action := range x.actions {
		changes := writes
		if action.Trigger == OnDelete {
			changes = p.removals
		}
		var queued []rules.Decision
		for _, d := range changes {
			own := action
			if account, _ := api.SplitKey(d.Key, 1); joined != nil {
				own.Since = api.Later(action.Since, joined[account])
			}
			d.Former = p.twins.former(d.Key)
			if x.isNews(r, d, own, origin) && !hasMoved(d) {
				queued = append(queued, d)
			}
		}
		if queued, err = x.withoutHidden(queued); err != nil {
			return err
		}
		if len(queued) == 0 {
			continue
		}
		p.queued = true
		if err := x.table.store.Calls.Queue(x.Tx, x.Layout, action.Name, queued); err != nil {
			return err
		}
		held = append(held, slices.DeleteFunc(queued, func(d rules.Decision) bool { return !d.MayHaveMoved })...)
	}
	if len(held) == 0 {
		return nil
	}
	p.wanted = true
	return x.wantSiblings(held)
}

// whenAccountsJoined gives, by scope, when the mirror began to read the accounts of a batch. What came before is no news.
func (x *txn) whenAccountsJoined(p *plan) (map[api.Scope]time.Time, error) {
	if !x.Accounts || len(x.actions) == 0 {
		return nil, nil
	}
	joined := map[api.Scope]time.Time{}
	var scopes []string
	for _, d := range slices.Concat(p.writes, p.removals) {
		account, _ := api.SplitKey(d.Key, 1)
		scopes = append(scopes, string(account))
	}
	scopes = slices.Compact(scopes)
	var streams []Stream
	root := append(x.Ancestors(), x.Name)[0]
	err := x.Select(&streams, "select scope, born_at from streams where resource = $1 and scope = any($2::text[])", root, pg.Strings(scopes))
	for _, stream := range streams {
		joined[stream.Scope] = stream.BornAt.Time
	}
	return joined, err
}

// withoutReveals leaves out the writes that differ from their rows only in what has stopped being hidden.
func (x *txn) withoutReveals(r rules.Rules, writes []rules.Decision) ([]rules.Decision, error) {
	if len(x.revealed) == 0 || len(x.actions) == 0 {
		return writes, nil
	}
	var changes, suspects []rules.Decision
	for _, d := range writes {
		announced := d.Mark != nil && !d.Mark.ChangeAt.IsZero()
		storedWhileHidden := d.Row != nil && d.Row.ReadAt.Before(x.revealedAt.Time)
		if !announced && storedWhileHidden && r.Order(d.Stamp, d.Row.Stamp) == 0 {
			suspects = append(suspects, d)
		} else {
			changes = append(changes, d)
		}
	}
	olds, err := x.storedJSON(keysOfDecisions(suspects))
	if err != nil {
		return nil, err
	}
	hide := Scrubber(schema.Spec{Exclude: x.revealed})
	var changed []int
	err = x.Select(&changed, "select n from unnest($1::jsonb[], $2::jsonb[]) with ordinality u (old, new, n) where old <> new",
		pg.Documents(olds, hide), pg.Documents(suspects, func(d rules.Decision) string { return hide(d.JSON) }))
	for _, n := range changed {
		changes = append(changes, suspects[n-1])
	}
	return changes, err
}

// isNews reports whether a change happened at the provider after the action was first configured.
func (x *txn) isNews(r rules.Rules, d rules.Decision, action Action, origin Origin) bool {
	since := action.Since.Add(r.Ahead)
	if d.Stamp.Nanosecond() == 0 && sourceOf(d.Facts, origin) != rules.Load { // a whole second may hide a moment late in it
		since = since.Truncate(time.Second).Add(-time.Microsecond)
	}
	isUnknown := d.Row == nil && d.Mark == nil && d.Tombstone == nil
	isStampedSince := r.IsVersion(d.Stamp) && d.Stamp.After(since)
	isAnnouncedSince := d.Mark != nil && d.Mark.ChangeAt.After(since)
	switch {
	case d.Remove:
		return d.Row != nil && (d.DeletedAt().IsZero() || d.DeletedAt().After(since.Add(-time.Second)))
	case d.Row != nil && (d.Row.Same || d.Row.Written):
		return false // a repair of an edit by hand
	case isUnknown && d.Stamp.Before(origin.LostBefore):
		return false // polls have covered its time, so it is one of the rows that were deleted by hand
	case isStampedSince, isAnnouncedSince:
		return true
	case d.Row != nil:
		// The stamp did not tell when. If it moved, it is the change's and too early. If not, the change may be of any age.
		return r.Order(d.Stamp, d.Row.Stamp) == 0 || d.Row.ReadAt.After(action.Since)
	case d.Tombstone != nil:
		return d.Tombstone.GoneAt.After(action.Since)
	default: // a new record with no time is news unless a load brings it
		return !r.IsVersion(d.Stamp) && !x.loadedAt.IsZero() && sourceOf(d.Facts, origin) != rules.Load
	}
}
