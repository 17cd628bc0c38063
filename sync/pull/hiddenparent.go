package pull

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/apimirror/apimirror/api"
	"github.com/apimirror/apimirror/sync/store"
)

// A parent is hidden if it keeps its row while the provider has stopped showing it: it is archived, the token has lost its
// rights to it, or its id leads to the record that it was merged into. Its lists may then be refused, be empty or be
// another's, and none of that says anything about the rows below it.

var errParentHidden = errors.New("the provider does not show the parent")

// ParentIsHidden costs a GET, so it is for a list that gives a reason to ask.
func (s *Stream) ParentIsHidden(ctx context.Context) (bool, error) {
	if s.parent == nil {
		return false, nil
	}
	above, parent := s.above()
	if !above.resource.CanGet() {
		return above.ParentIsHidden(ctx)
	}
	lookup := above.source.Lookup(ctx, above.refTo(parent))
	switch {
	case lookup.Outcome == api.Archived:
		return true, nil
	case lookup.Outcome == api.Replaced, api.KindOf(lookup.Err) == api.Refused:
		// A GET may fail in the same way for a record that is still shown.
		listed, err := above.stillListed(ctx, parent.Key, lookup.Record.Began)
		return err == nil && !listed, err
	case lookup.Outcome == api.Slowed:
		return false, lookup.Err
	default:
		return false, nil
	}
}

// checkParent is ParentIsHidden as an error.
func (s *Stream) checkParent(ctx context.Context) error {
	hidden, err := s.ParentIsHidden(ctx)
	if hidden {
		return errParentHidden
	}
	return err
}

// IsRefusedAsArchived reports whether a list has failed with a status that an ancestor's get.archived names.
func (s *Stream) IsRefusedAsArchived(err error) bool {
	for above := s.resource.Parent; above != nil; above = above.Parent {
		if slices.Contains(above.Dialect.Get.Archived, api.StatusOf(err)) {
			return true
		}
	}
	return false
}

// unlessForeign asks for the parent before it hands on a page that may be of another's list.
func (s *sweeper) unlessForeign(ctx context.Context, take Sink) Sink {
	if s.parent == nil {
		return take
	}
	checkParent := sync.OnceValue(func() error { return s.checkParent(ctx) })
	return func(page api.Page) <-chan error {
		if looksForeign(page, s.sweep.Task) {
			if err := checkParent(); err != nil {
				return outcome(err)
			}
		}
		return take(page)
	}
}

// looksForeign is true for a page with more old records than its stream has rows: earlier reads would have brought them.
func looksForeign(page api.Page, task store.Task) bool {
	var old int64
	for _, record := range page.Records {
		if !record.Deleted && !record.Stamp.IsZero() && record.Stamp.Before(task.Settled.Time) {
			old++
		}
	}
	return old > task.Rows && !task.SweptAt.IsZero()
}

// leaveAlone ends a task as if its list had not changed. With no GET, it also has to answer the marks that wait for that list.
func (s *Stream) leaveAlone(ctx context.Context, task store.Task) (ended, error) {
	move := store.Move{Scope: s.scope, Clock: &s.client.Clock, To: store.Cursor{Settled: providerNow(s.client).Add(-s.store.Overlap)}}
	if task.Kind == store.SweepTask {
		move.Swept = task.Began
	}
	end := ended{Result: store.Result{Task: task, Move: move}}
	if s.resource.CanGet() {
		return end, nil
	}
	return end, s.table.AnswerBelowHidden(ctx, task)
}
