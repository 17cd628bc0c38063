package store

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/apimirror/apimirror/api"
	"github.com/apimirror/apimirror/schema"
	"github.com/apimirror/apimirror/schema/pg"
	"github.com/apimirror/apimirror/sync/rules"
)

// The end of a sweep finds the rows that it did not list.

// endedSQL begins a statement about some sweeps, whose parameters endedArgs gives.
const endedSQL = `
	with ended as (
		select * from unnest($2::text[], $3::timestamptz[], $4::timestamptz[], $5::bigint[], $6::bigint[], $7::text[])
			e (scope, began, start, rows_before, empty, source)
	), listed as (
		select unnest($8::text[]) collate "C" as key union select unnest(keys) from seen where run = any($9::bigint[])
	)`

func (x *txn) endedArgs(sweeps []*Sweep) []any {
	var seen []string
	for _, s := range sweeps {
		seen = append(seen, s.Seen...)
	}
	return []any{
		x.Name,
		pg.Texts(sweeps, func(s *Sweep) string { return string(s.Task.Scope) }),
		pg.Times(sweeps, func(s *Sweep) time.Time { return s.Began }),
		pg.Times(sweeps, func(s *Sweep) time.Time { return s.Start }),
		pg.Integers(sweeps, func(s *Sweep) int64 { return s.RowsBefore }),
		pg.Flags(sweeps, func(s *Sweep) bool { return s.Task.Empty }),
		pg.Texts(sweeps, func(s *Sweep) string { return string(s.Task.Source) }),
		pg.Strings(seen),
		runsOf(sweeps),
	}
}

func runsOf(sweeps []*Sweep) pg.Array {
	return pg.Integers(sweeps, func(s *Sweep) int64 { return s.Task.Run })
}

// scanMode joins by hashing. Below a scope, it still finds the rows by their key.
func (t *Table) scanMode(sweeps []*Sweep) pg.Mode {
	if sweeps[0].Task.Scope == "" {
		return pg.Scans + pg.Volatile
	}
	return pg.Scans + pg.Volatile + "set local enable_seqscan = off;"
}

// EndSweeps marks the rows that no read returned, for GETs to decide.
func (t *Table) EndSweeps(ctx context.Context, sweeps []*Sweep) error {
	if len(sweeps) == 0 {
		return nil
	}
	if err := t.store.guard(ctx); err != nil {
		return err
	}
	defer t.store.Marked.Ring()
	if !t.Resource.CanGet() {
		if err := t.answerUnseenMarks(ctx, sweeps); err != nil {
			return err
		}
	}
	return t.doLong(ctx, t.scanMode(sweeps), func(x *txn) error {
		if err := x.checkRuns(sweeps); err != nil {
			return err
		}
		counts, err := x.markMissing(sweeps)
		if err != nil {
			return err
		}
		if err := x.run(string(pg.Lookups) + "set local enable_nestloop = on"); err != nil {
			return err
		}
		if err := x.correctCounts(counts); err != nil {
			return err
		}
		return x.forgetUnlisted(sweeps)
	})
}

// streamCount is what a sweep has found out about the number of a stream's rows.
type streamCount struct {
	Scope      string
	Miscount   int64
	RowsBefore int64 `db:"rows_before"` // 0 unless some are missing
}

// markMissing spares the scan of the table where no row can be missing.
func (x *txn) markMissing(sweeps []*Sweep) (counts []streamCount, err error) {
	hadRows := slices.ContainsFunc(sweeps, func(s *Sweep) bool { return !s.Task.Empty })
	switch {
	case !hadRows:
		return nil, nil
	case x.table.known.Load().listedAll(sweeps[0].Task.Rows):
		return []streamCount{{}}, nil // the one stream, with nothing missing and nothing miscounted
	}
	err = x.Select(&counts, x.missingSQL(), x.endedArgs(sweeps)...)
	return counts, err
}

// missingSQL also counts the rows, whose number edits by hand upset. Both figures are of one snapshot. A row that was
// written since the sweep began was seen by some read.
func (x *txn) missingSQL() string {
	marked := "select from marks where resource = $1 and key = u.key"
	if x.table.Resource.CanGet() { // without a GET, marking any of them again would call for sweep after sweep
		marked += " and held = 'deletes'"
	}
	return fmt.Sprintf(endedSQL+`, scan as (
			select e.scope, e.source, e.rows_before, count(t.key) as n,
				array_agg(t.key) filter (where l.key is null and (t.written < e.began or t.edited) and (t.updated_at < e.start) is not true) as missing
			from ended e left join lateral (
				select %s as key, %s as written, (%s) is not true as edited, updated_at from %s t where %s offset 0) t on true
			left join listed l on l.key = t.key
			where e.empty = 0 group by 1, 2, 3
		), raised as (%s)
		select scope, n - s.rows as miscount, case when missing is null then 0 else scan.rows_before end as rows_before
		from scan, lateral (select rows, rows_before from streams where resource = $1 and scope = scan.scope collate "C" offset 0) s
		where n <> s.rows or (missing is null) <> (s.rows_before is null) order by scope collate "C"`,
		x.Key("t"), schema.WrittenAt("t"), schema.Intact("t"), x.Main.Table, x.InScope("t", "e.scope"),
		raiseKeysSQL("select key, source, 'missing' from scan, unnest(missing) u (key) where not exists ("+marked+" offset 0)"))
}

// correctCounts keeps the count from before an earlier sweep while what that one missed is still missing.
func (x *txn) correctCounts(counts []streamCount) error {
	for _, c := range counts {
		err := x.run(`
			with resource as (update resources set rows = rows + $3 where name = $1 and $3 <> 0)
			update streams set rows = rows + $3, rows_before = case when $4 > 0 then coalesce(rows_before, $4) end where resource = $1 and scope = $2`,
			x.Name, c.Scope, c.Miscount, c.RowsBefore)
		if err != nil {
			return err
		}
	}
	return nil
}

// forgetUnlisted drops the marks of the records that cannot be read, have no row and are not in the list: they do not exist.
func (x *txn) forgetUnlisted(sweeps []*Sweep) error {
	return x.run(`
		with forgotten as (delete from seen where run = any($5::bigint[]))
		delete from marks where ctid = any(array(
			select m.ctid from unnest($2::text[], $3::timestamptz[], $4::timestamptz[]) e (scope, began, settled), lateral (
				select ctid from marks m where resource = $1 and `+under("key", "e.scope")+` and error <> '' and marked_at < e.began
					and coalesce(change_at, '-infinity') < e.settled and not exists (select from `+x.rowOf("m.key")+`) for update skip locked) m))`,
		x.Name, pg.Texts(sweeps, func(s *Sweep) string { return string(s.Task.Scope) }),
		pg.Times(sweeps, func(s *Sweep) time.Time { return s.Began }),
		pg.Times(sweeps, func(s *Sweep) time.Time { return s.Tail.Add(-x.table.store.Overlap) }), runsOf(sweeps))
}

// checkRuns fails if the keys that a sweep has saved are gone.
func (x *txn) checkRuns(sweeps []*Sweep) error {
	if !slices.ContainsFunc(sweeps, func(s *Sweep) bool { return s.Task.Run != 0 }) {
		return nil
	}
	var lost bool
	err := x.Get(&lost, `
		select exists (
			select unnest($1::bigint[]) except select 0
			except select run from seen where run = any($1::bigint[]) and keys = '{}')`, runsOf(sweeps))
	if err != nil || !lost {
		return err
	}
	return errSweepLost
}

// answerUnseenMarks lets a whole sweep stand in for the GET: a marked record that it did not return counts as a 404.
func (t *Table) answerUnseenMarks(ctx context.Context, sweeps []*Sweep) error {
	var unseen []unseenMark
	err := t.doLong(ctx, t.scanMode(sweeps), func(x *txn) error {
		if err := x.checkRuns(sweeps); err != nil {
			return err
		}
		return x.Select(&unseen, endedSQL+`
			select m.key, e.began from ended e cross join lateral (
				select key from marks where resource = $1 and `+under("key", "e.scope")+` and key <> e.scope and marked_at <= e.began and held <> 'deletes' offset 0) m
			left join listed l on l.key = m.key where l.key is null`, x.endedArgs(sweeps)...)
	})
	if err != nil {
		return err
	}
	return t.answerUnseen(ctx, unseen, sweeps[0].Task.Source)
}

// AnswerBelowHidden is answerUnseenMarks for a stream whose parent the provider has stopped showing. Only a record that has
// a twin or a delete event counts as a 404. The others keep their rows.
func (t *Table) AnswerBelowHidden(ctx context.Context, task Task) error {
	var unseen []unseenMark
	err := t.db.Select(ctx, pg.Lookups, &unseen, `
		select key, $3::timestamptz as began, not has_twin and delete_at is null as archived from marks
		where resource = $1 and `+under("key", "$2::text")+` and key <> $2 and marked_at <= $3 and held <> 'deletes'`,
		t.Resource.Name, string(task.Scope), pg.At(task.Began))
	if err != nil {
		return err
	}
	return t.answerUnseen(ctx, unseen, task.Source)
}

// unseenMark is of a record that a whole list did not return.
type unseenMark struct {
	Key      string
	Began    time.Time // the moment at which that list began
	Archived bool      // it still exists
}

func (t *Table) answerUnseen(ctx context.Context, unseen []unseenMark, source rules.Source) error {
	for batch := range slices.Chunk(unseen, 1000) {
		reads := make([]rules.Read, len(batch))
		for i, mark := range batch {
			began := t.db.Clock.Local(mark.Began).Add(time.Microsecond)
			reads[i] = rules.Read{Record: api.Record{Key: mark.Key, Began: began}, Sure: true, Gone: !mark.Archived, Archived: mark.Archived}
		}
		if err := t.Apply(ctx, reads, Origin{Source: source, ListWorked: time.Now()}); err != nil {
			return err
		}
	}
	return nil
}
