package api

import (
	"context"
	"slices"
)

// tally compares a walk with the total that its answers give.
type tally struct {
	items, total int
	changed      bool
	first        []uint64 // the first page
	asked        int      // its size
}

// checkTotal takes each answer of a walk, and fails at the last if a list that stood still fell short of its total.
func (l *lister) checkTotal(ctx context.Context, query Query, t *tally, answer listAnswer) error {
	if l.Total == "" || !query.From.IsZero() { // some totals ignore the bound
		return nil
	}
	if t.first == nil {
		t.first, t.asked = l.identities(answer), answer.asked
	}
	t.items += len(answer.items)
	if total := int(answer.find(l.Total).Int()); total > 0 {
		t.total, t.changed = total, t.changed || t.total > 0 && t.total != total
	}
	if answer.more || t.changed || t.items >= t.total {
		return nil
	}
	// An edit can move a record to the front, behind the walk, and leave the total as it was.
	if again, err := l.fetch(ctx, query, position{size: t.asked}); err != nil || !slices.Equal(t.first, l.identities(again)) {
		return err
	}
	return malformed(l.pagingKeys()+"; if the count includes what you may not see, remove "+l.key("total"),
		"the list has %d items by its own count, but gave %d", t.total, t.items)
}
