package pull

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/apimirror/apimirror/api"
	"github.com/apimirror/apimirror/sync/store"
)

// A parent is hidden if it keeps its row while the provider has stopped showing it: it is archived, the token has lost its
// rights to it, or its id leads to the record that it was merged into. Its lists may then be refused, be empty or be
// another's, and none of that says anything about the rows below it.

var errParentHidden = errors.New("the provider does not show the parent")

// renamedError says that an ancestor's row is behind in a field of the request, so the list may be another record's by now.
type renamedError struct {
	table *store.Table
	key   string
}

func (renamedError) Error() string { return "an ancestor has been renamed" }

// ParentIsHidden has no effect on the mirror.
func (s *Stream) ParentIsHidden(ctx context.Context) (bool, error) {
	err := s.checkParent(ctx)
	if _, isRenamed := errors.AsType[renamedError](err); isRenamed {
		return false, nil
	}
	if errors.Is(err, errParentHidden) {
		return true, nil
	}
	return false, err
}

// checkParent returns an error if the stream's list is not to be believed. It costs a GET, so it is for a list that gives
// a reason to ask.
func (s *Stream) checkParent(ctx context.Context) error {
	if s.parent == nil {
		return nil
	}
	above, parent := s.above()
	if !above.resource.CanGet() {
		return above.checkParent(ctx)
	}
	lookup := above.source.Lookup(ctx, above.refTo(parent))
	switch {
	case lookup.Outcome == api.Found:
		isSame := func(stored, got string) bool { return got == stored || got == "" } // a GET may lack a field of the list's
		if !slices.EqualFunc(s.requestValues(), s.below(above, lookup.Record).requestValues(), isSame) {
			return renamedError{above.table, parent.Key}
		}
		return nil
	case lookup.Outcome == api.Archived:
		return errParentHidden
	case lookup.Outcome == api.Slowed:
		return lookup.Err
	case lookup.Outcome == api.Replaced, api.KindOf(lookup.Err) == api.Refused:
		return above.checkListed(ctx, parent.Key, lookup)
	default: // what hides its own parent may make it seem gone
		return above.checkParent(ctx)
	}
}

// below is this stream as it would be under another version of its parent.
func (s *Stream) below(above *Stream, parent api.Record) *Stream {
	id := strings.TrimPrefix(parent.Key, string(above.scope))
	return s.newStream(above.Owner.Under(api.Ancestor{Resource: above.resource.Name, ID: id, JSON: parent.JSON}), s.client)
}

// checkListed follows a parent's GET that was refused or gave another record. That may also happen to one that is still shown.
func (s *Stream) checkListed(ctx context.Context, key string, lookup api.Lookup) error {
	listed, err := s.stillListed(ctx, key, lookup.Record.Began)
	switch {
	case err != nil:
		return err
	case !listed:
		return errParentHidden
	case lookup.Outcome == api.Replaced && len(s.resource.AddressFields()) > 0: // another record has taken its name
		return lookup.Err
	default:
		return nil
	}
}

// MayBeArchived reports whether a list has failed as it might below an ancestor that has get.archived.
func (s *Stream) MayBeArchived(err error) bool {
	for above := s.resource.Parent; above != nil; above = above.Parent {
		statuses := above.Dialect.Get.Archived
		if slices.Contains(statuses, api.StatusOf(err)) || len(statuses) > 0 && api.IsGone(err) {
			return true
		}
	}
	return false
}

// hasShrunk reports whether a finished sweep has listed fewer records than the stream has rows, with no start to explain it.
func (s *sweeper) hasShrunk() bool {
	listed := s.ownListed.Load()
	return listed < s.sweep.Task.Rows && (listed == 0 || s.source.Traits().Start.IsZero())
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
