package store

import (
	"context"
	"time"

	"github.com/apimirror/apimirror/schema/pg"
)

// Progress is where a resource's sweeps stand.
type Progress struct {
	Loaded      bool
	SweepNeeded bool `db:"sweep_needed"` // it is not loaded, or a sweep was requested or has failed
	Reshaping   bool
	Rows        int64
}

// Progress tells a command what is left to do for the resource.
func (t *Table) Progress(ctx context.Context) (p Progress, err error) {
	err = t.db.Get(ctx, "", &p, `
		select loaded_at is not null as loaded, rows,
			loaded_at is null or exists (select from jobs where resource = name and kind = 'sweep' and (requested or error <> '')) as sweep_needed,
			exists (select from jobs where resource = name and kind = 'columns' and requested) as reshaping
		from resources where name = $1`, t.Resource.Name)
	return p, err
}

// Outcome is what has become of a resource's doubtful records.
type Outcome struct {
	Removed     int64
	HeldDeletes int64 `db:"held_deletes"`
	Hidden      int64 // those of them that a new path or filter has caused
	HeldOlder   int64 `db:"held_older"`
	Failed      int64 // records and lists
	FailedLists int64 `db:"failed_lists"`
}

// Outcome counts the rows removed since a moment, and what is held or failing now. A key limits it to one record.
func (t *Table) Outcome(ctx context.Context, since time.Time, key string) (o Outcome, err error) {
	err = t.db.Get(ctx, "", &o, `
		select (select count(*) from tombstones where resource = $1 and had_row and deleted_at >= $2 and $3 in ('', key) and starts_with(key, $4)) as removed,
			(select count(*) from hidden_marks join marks using (resource, key)
				where resource = $1 and held = 'deletes' and $3 in ('', key) and starts_with(key, $4)) as hidden,
			count(*) filter (where held = 'deletes') as held_deletes, count(*) filter (where held = 'older') as held_older,
			count(*) filter (where fails) as failed, count(*) filter (where fails and is_list) as failed_lists
		from (
			select key, held, held = '' and (failed_at is not null or error <> '' and tried_at >= $2) as fails, false as is_list
			from marks where resource = $1
			union all
			select scope, '', bool_or(failed_at is not null or tried_at >= $2), true
			from tasks where resource = $1 and error <> '' group by scope
		) m where $3 in ('', key) and starts_with(key, $4)`, t.Resource.Name, pg.At(since), key, string(t.store.Only))
	return o, err
}

// Audited says when each resource's last whole sweep began. It leaves out those that are due for one anyway.
func (s *Store) Audited(ctx context.Context) (map[string]time.Time, error) {
	var rows []struct {
		Name string
		At   time.Time
	}
	err := s.DB.Select(ctx, "", &rows, "select name, audited_at as at from resources where audited_at is not null and name not in (select resource from sweeps)")
	audited := map[string]time.Time{}
	for _, row := range rows {
		audited[row.Name] = row.At
	}
	return audited, err
}

// waitingSQL takes the resources, the moment, whether the command is patient, and its account's scope.
const waitingSQL = `
	select (
		select count(*) from marks where resource = any($1::text[]) and starts_with(key, $4) and (
			due_at <= $2
			or doubt <> '' and due_at <= clock_timestamp()
			or doubt <> '' and $3 and due_at is not null and error = '')
	) + (
		select count(*) from tasks where (resource = any($1::text[]) or resource = '') and scope <> '' and starts_with(scope, $4)
			and due_at <= clock_timestamp()
			and (due_at <= $2 or error = '' and not (source = 'poll' and kind = 'poll' and not thorough)) -- those are a daemon's
	)`

// Waiting counts the marks and tasks that a command should wait for: those that were due at a moment, and the doubts and
// tasks that have come up since. With patient, also the doubts that wait for the overlap to pass.
func (s *Store) Waiting(ctx context.Context, resources []string, dueBy time.Time, patient bool) (n int, err error) {
	err = s.DB.Get(ctx, "", &n, waitingSQL, pg.Strings(resources), pg.At(dueBy), patient, string(s.Only))
	return n, err
}

// Now is the database's time.
func (s *Store) Now(ctx context.Context) (now time.Time, err error) {
	err = s.DB.Get(ctx, "", &now, "select now()")
	return now, err
}
