package pull

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/apimirror/apimirror/api"
	"github.com/apimirror/apimirror/api/transport"
	"github.com/apimirror/apimirror/sync/rules"
	"github.com/apimirror/apimirror/sync/store"
)

// errAncestorGone ends the read of a stream whose ancestor seems to be deleted. That ancestor's own mark decides.
var errAncestorGone = errors.New("an ancestor seems to be gone")

// buriedParents finds the streams whose parent has a tombstone in place of its row.
func (r *Reader) buriedParents(ctx context.Context, streams []*Stream) (map[api.Scope]bool, error) {
	var scopes []api.Scope
	var keys []string
	for _, s := range streams {
		if s != nil && s.lacksParent() {
			scopes = append(scopes, s.scope)
			keys = append(keys, s.scope.Owner())
		}
	}
	if len(keys) == 0 {
		return nil, nil
	}
	standings, err := r.parent.table.Standings(ctx, keys)
	buried := map[api.Scope]bool{}
	for _, scope := range scopes {
		buried[scope] = standings[scope.Owner()].Buried
	}
	return buried, err
}

func (s *Stream) lacksParent() bool {
	return s.lacking > 0 && s.Owner.Ancestors[len(s.Owner.Ancestors)-1].JSON == ""
}

// withoutAncestor ends a task whose ancestor has neither row nor tombstone. That is no proof of a delete: someone may have
// deleted the row by hand. An ancestor further up is left to the stream right below it.
func (s *Stream) withoutAncestor(ctx context.Context, task store.Task) (ended, error) {
	if s.lacking > 1 {
		return s.putOff(task, ancestorWait, nil), nil
	}
	gone, err := s.askForParent(ctx, task.Source)
	if !gone && err == nil {
		gone, err = s.parentIsUnlisted(ctx, task)
	}
	if gone {
		return ended{Result: store.Result{Task: task}, orphan: true}, err
	}
	return s.putOff(task, time.Hour, nil), err // writing the parent's row makes it due
}

// askForParent reports whether a parent that has no row is gone. If not, it has that row brought back.
func (s *Stream) askForParent(ctx context.Context, source rules.Source) (gone bool, err error) {
	above, parent := s.above()
	if !above.canGetByKey() {
		return false, nil // it cannot be asked for, so a list has to bring it
	}
	if s.parentIsGone(ctx) {
		return true, nil
	}
	return false, above.table.Marks.Check(ctx, parent.Key, source)
}

// parentIsUnlisted reports whether a parent that has no row, and cannot be asked for, is gone. Two whole reads have to lack it:
// a sweep that has not brought it back, and one more.
func (s *Stream) parentIsUnlisted(ctx context.Context, task store.Task) (bool, error) {
	above, parent := s.above()
	if above.canGetByKey() {
		return false, nil
	}
	stream, err := above.table.Streams.Get(ctx, above.scope)
	if err != nil || !stream.SweptAt.After(task.SweptAt.Time) {
		return false, err
	}
	sweptAt := s.store.DB.Clock.Local(stream.SweptAt.Time)
	listed, err := above.inListing(transport.WithNewSession(ctx), parent.Key, sweptAt)
	if err == nil && !listed {
		err = above.confirmCredentials(ctx, sweptAt)
	}
	if api.KindOf(err) != 0 { // it is asked again in an hour
		return false, nil
	}
	return err == nil && !listed, err
}

// canGetByKey is false for a GET that needs fields of the row.
func (s *Stream) canGetByKey() bool {
	return s.resource.CanGet() && len(s.resource.AddressFields()) == 0
}

// parentIsGone reports whether the provider says so of a parent that has no row.
func (s *Stream) parentIsGone(ctx context.Context) bool {
	above, parent := s.above()
	if !above.canGetByKey() {
		return false
	}
	read, err := above.get(ctx, store.Lease{Key: parent.Key, Decisive: true, Dropped: true}, true)
	if err != nil {
		return false
	}
	return read.Deleted || read.Gone && above.listWorksAfter(ctx, read.Began)
}

// requestDigest changes with any field of an ancestor or of the account that the list's request holds: then it may be
// another list. It is 0 for a flat resource.
func (s *Stream) requestDigest() int64 {
	if s.depth() == 0 {
		return 0
	}
	hash := xxhash.Sum64String(strings.Join(s.requestValues(), "\x00"))
	return int64(hash>>12) + 1 // a JSON number holds 52 bits exactly
}

// requestValues has one for each placeholder of the list's request.
func (s *Stream) requestValues() (values []string) {
	for _, template := range s.resource.Dialect.List.Templates() {
		for _, name := range api.Placeholders(template) {
			value, _ := s.Owner.Value(name) // any other placeholder counts as empty
			values = append(values, value.Text)
		}
	}
	return values
}

// renewAncestors follows a 404 of the list. An ancestor may have been renamed or deleted, and the mirror not know it yet.
// It reports whether the list's request has changed.
func (s *Stream) renewAncestors(ctx context.Context, task store.Task) (renewed bool, err error) {
	above, parent := s.above()
	before := s.resource.Describe(s.Queries()[0])
	if above.parent != nil {
		if _, err := above.renewAncestors(ctx, task); err != nil {
			return false, err
		}
	}
	standings, err := above.table.Standings(ctx, []string{parent.Key})
	if err != nil {
		return false, err
	}
	if standings[parent.Key].Doubted {
		return false, errAncestorGone
	}
	if !above.resource.CanGet() {
		return false, above.awaitList(ctx, parent.Key, task)
	}
	lookup := above.source.Lookup(ctx, above.refTo(parent))
	isFlagged := lookup.Outcome == api.Found && lookup.Record.Deleted
	isNewlyGone := lookup.Outcome == api.Gone && above.listWorksAfter(ctx, lookup.Record.Began) && !task.WasPutOff
	if isFlagged || isNewlyGone {
		return false, cmp.Or(above.table.Marks.Check(ctx, parent.Key, task.Source), errAncestorGone)
	}
	if lookup.Outcome == api.Found {
		parent = lookup.Record
	}
	s.Owner = s.below(above, parent).Owner
	if s.resource.Describe(s.Queries()[0]) == before {
		return false, nil
	}
	return true, above.table.Marks.Check(ctx, parent.Key, task.Source)
}

// awaitList has the list of an ancestor with no GET read again, when a stream that has worked fails for the first time.
func (s *Stream) awaitList(ctx context.Context, key string, failing store.Task) error {
	if failing.SweptAt.IsZero() || failing.WasPutOff {
		return nil
	}
	return cmp.Or(s.table.Marks.Check(ctx, key, failing.Source), errAncestorGone)
}
