package api

import (
	"context"
	"slices"
)

// sighting is the items that one window showed.
type sighting struct {
	window
	items []uint64
}

func (n *numbered) sight(w window, answer listAnswer) sighting {
	s := sighting{w, make([]uint64, len(answer.items))}
	for i, item := range answer.items {
		s.items[i] = n.identity(item)
	}
	return s
}

// contradicts reports whether two windows have different items in one place. A short window may have been filtered
// after it was cut, so its places are unknown.
func (s sighting) contradicts(next sighting) bool {
	from, to := max(s.start, next.start), min(s.start+s.size, next.start+len(next.items))
	return len(s.items) == s.size && from < to && !slices.Equal(s.items[from-s.start:to-s.start], next.items[from-next.start:to-next.start])
}

// checkOrder notices a sort with ties. A database breaks them differently for each window, and so skips records although
// the windows join. Unlike a shift, that shows again when both are read again. A busy list shifts all the time, so only
// some contradictions get that second look.
func (n *numbered) checkOrder(ctx context.Context, before, now sighting, joined int) error {
	if !before.contradicts(now) || n.doubts > 3+joined/20 {
		return nil
	}
	n.doubts++
	for _, s := range slices.Repeat([]sighting{before, now}, 4) { // once could be two shifts that undo each other
		again, err := n.read(ctx, s.window, s.size)
		if pastTheEnd(err) {
			return nil
		}
		if err != nil || !slices.Equal(s.items, n.sight(s.window, again).items) {
			return err
		}
	}
	return malformed(n.pagingKeys(), "pages disagree about the order of the list, so they skip records")
}
