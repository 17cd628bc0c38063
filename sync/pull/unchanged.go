package pull

import (
	"context"
	"slices"

	"github.com/apimirror/apimirror/api"
	"github.com/apimirror/apimirror/sync/rules"
	"github.com/apimirror/apimirror/sync/store"
)

// mayPassOver reports whether a read may leave out what the provider says has not changed. An audit takes nobody's word.
func mayPassOver(task store.Task) bool {
	return task.Source != rules.Load && task.Source != rules.Audit && task.Source != rules.Resync
}

// sparing lets a query of a thin list do without the GETs of items whose update time has not moved.
func (s *Stream) sparing(query api.Query, task store.Task) api.Query {
	query.Settled = task.Settled.Time
	if mayPassOver(task) {
		query.Stored = s.table.StampsOf
		return query
	}
	if s.source.Traits().RangeTick > 0 { // its pieces go by a time that only the GET may have
		return query
	}
	// A sweep lists some pages twice, at its cuts and ends. It can trust its own work, and the polls that follow read
	// again what is not settled.
	query.Settled = providerNow(s.client).Add(-s.store.Overlap)
	query.Stored = s.stampsOfFetched
	if task.Source == rules.Load && task.Empty { // any row is its own work
		query.Stored = s.table.StampsOf
	}
	return query
}

// withoutUnchanged is what has to be written of a page.
func withoutUnchanged(page api.Page) api.Page {
	isUnchanged := func(record api.Record) bool { return record.Unchanged }
	if slices.ContainsFunc(page.Records, isUnchanged) {
		page.Records = slices.DeleteFunc(slices.Clone(page.Records), isUnchanged)
	}
	return page
}

// loadTags prepares a sweep to collect ETags, and to send those of the last one.
func (s *sweeper) loadTags(ctx context.Context) (err error) {
	if !s.resource.TakesTags() {
		return nil
	}
	var earlier []api.Tag
	if mayPassOver(s.sweep.Task) {
		earlier, err = s.table.Tags(ctx, s.scope)
	}
	s.tags = api.NewTags(earlier)
	s.earlierTags = len(earlier)
	return err
}

func (s *sweeper) saveTags(ctx context.Context) error {
	if s.tags == nil {
		return nil
	}
	fresh, requests := s.tags.Collected()
	if len(fresh) == 0 && len(requests) == s.earlierTags {
		return nil
	}
	return s.table.SaveTags(ctx, s.scope, fresh, requests)
}

// endRound does not let a poll stand for the audit, if it may have passed over records.
func (r *Reader) endRound(ctx context.Context, round store.Round) error {
	if round.Source != rules.Poll {
		return r.table.EndRound(ctx, round)
	}
	thorough, err := r.pollsReadAll(ctx)
	if err != nil {
		return err
	}
	if thorough {
		return r.table.EndRound(ctx, round)
	}
	return r.table.EndPoll(ctx, round)
}

// pollsReadAll reports whether a poll of the whole list passes over nothing.
func (r *Reader) pollsReadAll(ctx context.Context) (bool, error) {
	if r.resource.Thin() && r.resource.Stamped() {
		return false, nil
	}
	tagged, err := r.table.HasTags(ctx)
	return !tagged, err
}
