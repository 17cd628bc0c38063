package store

import (
	"database/sql"
	"fmt"
	"time"

	"github.com/lib/pq"

	"github.com/apimirror/apimirror/schema"
	"github.com/apimirror/apimirror/schema/pg"
	"github.com/apimirror/apimirror/sync/rules"
)

func keysOf(batch []*rules.Facts) pg.Array {
	return pg.Texts(batch, func(f *rules.Facts) string { return f.Key })
}

func keysOfDecisions(decisions []rules.Decision) pg.Array {
	return pg.Texts(decisions, func(d rules.Decision) string { return d.Key })
}

// rowOf joins t, the row for a key. `offset 0` keeps the planner from turning the lookup round.
func (d *definition) rowOf(key string) string {
	return fmt.Sprintf("lateral (select t.*, %s as _intact from %s t where %s offset 0) t", schema.Intact("t"), d.Main.Table, d.Is("t", key))
}

// lookUp adds what is stored to each read's facts. In a sweep, child rows are compared even when their parent's is right.
func (x *txn) lookUp(batch []rules.Facts, sweeping, presumeNew bool) error {
	all := make([]*rules.Facts, len(batch))
	for i := range batch {
		all[i] = &batch[i]
	}
	if presumeNew {
		return x.lookUpNew(all)
	}
	if err := x.lookUpMarks(all); err != nil {
		return err
	}
	if err := x.completeGets(all); err != nil {
		return err
	}
	differing, err := x.skipUnchanged(all)
	if err != nil {
		return err
	}
	if err := x.lookUpRows(differing); err != nil {
		return err
	}
	if sweeping {
		x.tickListed(differing)
	}
	var absent, unclear []*rules.Facts
	for _, f := range all {
		switch {
		case f.Row == nil:
			absent = append(absent, f)
		// The digest is of the text, which may differ in spacing or order. A new stamp needs no closer look.
		case !f.Storable() || !f.Row.Stamp.Equal(f.Stamp):
		case !f.Row.Same, x.mayHaveDamagedChildren(f, sweeping):
			unclear = append(unclear, f)
		}
	}
	if err := x.lookUpTombstones(absent); err != nil {
		return err
	}
	if err := x.lookUpElsewhere(absent); err != nil {
		return err
	}
	return x.compareContent(unclear, func(f *rules.Facts, fields, columns []string) {
		f.Row.Same = len(fields) == 0
		f.Row.Damaged = len(columns) > 0
	})
}

// lookUpNew is for records that are taken to have no row. A first load seldom has any mark or tombstone, and one short
// query shows that.
func (x *txn) lookUpNew(batch []*rules.Facts) error {
	var hasAny bool
	err := x.Get(&hasAny, "select exists (select from marks where resource = $1) or exists (select from tombstones where resource = $1)", x.Name)
	if err != nil || !hasAny {
		return err
	}
	if err := x.lookUpMarks(batch); err != nil {
		return err
	}
	return x.lookUpTombstones(batch)
}

// mayHaveDamagedChildren is true where the child rows of a right row are worth comparing.
func (x *txn) mayHaveDamagedChildren(f *rules.Facts, sweeping bool) bool {
	isDoubted := f.Mark != nil && f.Mark.Doubt != ""
	return len(x.Arrays) > 0 && (sweeping || isDoubted)
}

// tickListed notes that the sweep has listed some records whose rows have been looked up.
func (x *txn) tickListed(batch []*rules.Facts) {
	known := x.table.known.Load()
	for _, f := range batch {
		if f.Row != nil {
			known.tick(f.Row.Digest)
		}
	}
}

func (x *txn) lookUpMarks(batch []*rules.Facts) error {
	var marks []*struct {
		N int
		rules.Mark
	}
	err := x.Select(&marks, `
		select u.n, m.* from unnest($2::text[]) with ordinality u (key, n),
			lateral (select `+markColumns+` from marks where resource = $1 and key = u.key collate "C" offset 0) m
		where exists (select from marks where resource = $1)`, x.Name, keysOf(batch))
	for _, m := range marks {
		batch[m.N-1].Mark = &m.Mark
	}
	return err
}

// skipUnchanged deals with, at the cost of one index lookup, the records that have no row or exactly the stored one. It
// returns the rest, and those whose mark calls for a closer look.
func (x *txn) skipUnchanged(batch []*rules.Facts) (rest []*rules.Facts, err error) {
	var unmarked []*rules.Facts
	for _, f := range batch {
		if f.Mark != nil {
			rest = append(rest, f)
		} else {
			unmarked = append(unmarked, f)
		}
	}
	if len(unmarked) == 0 {
		return rest, nil
	}
	var found pq.Int64Array // positions, negative where the row differs
	err = x.Get(&found, `
		select array_agg(case when t._seal[1] = u.digest and t._intact then u.n else -u.n end)
		from unnest($1::text[], $2::bigint[]) with ordinality u (key, digest, n), `+x.rowOf("u.key"),
		keysOf(unmarked), pg.Integers(unmarked, func(f *rules.Facts) int64 { return f.Digest }))
	rows := make([]rules.Row, len(found))
	for i, n := range found {
		if n < 0 {
			rest = append(rest, unmarked[-n-1])
		} else {
			rows[i] = rules.Row{Stamp: unmarked[n-1].Stamp, Same: true}
			unmarked[n-1].Row = &rows[i]
		}
	}
	return rest, err
}

func (x *txn) lookUpRows(batch []*rules.Facts) error {
	if len(batch) == 0 {
		return nil
	}
	var rows []struct {
		N             int
		Stamp, Synced pg.Time
		Digest, Began int64
		Edited        sql.NullString
	}
	err := x.Select(&rows, `
		select u.n, case when t._intact then t.updated_at end as stamp, case when t._intact then t._synced_at end as synced,
			coalesce(t._seal[1], 0) as digest, coalesce(t._seal[3], 0) as began, case when t._intact is not true then t._raw::text end as edited
		from unnest($1::text[]) with ordinality u (key, n), `+x.rowOf("u.key"), keysOf(batch))
	for _, found := range rows {
		f := batch[found.N-1]
		f.Row = &rules.Row{
			Stamp:    found.Stamp.Time,
			SyncedAt: found.Synced.Time,
			ReadAt:   time.UnixMicro(found.Began),
			Digest:   found.Digest,
			Same:     found.Digest == f.Digest,
			Written:  found.Digest == f.Digest,
		}
		if found.Edited.Valid { // then updated_at may be the very thing that is wrong
			f.Row.Stamp = x.table.Resource.Stamp(found.Edited.String)
			f.Row.SyncedAt = f.Row.ReadAt
			f.Row.Same = false
			f.Row.Digest = noDigest
		}
	}
	return err
}

func (x *txn) lookUpTombstones(batch []*rules.Facts) error {
	if len(batch) == 0 {
		return nil
	}
	var tombstones []*struct {
		N int
		rules.Tombstone
	}
	err := x.Select(&tombstones, `
		select u.n, d.* from unnest($2::text[]) with ordinality u (key, n),
			lateral (select gone_at, event_at, stamp from tombstones where resource = $1 and key = u.key collate "C" offset 0) d
		where exists (select from tombstones where resource = $1)`, x.Name, keysOf(batch))
	for _, found := range tombstones {
		batch[found.N-1].Tombstone = &found.Tombstone
	}
	return err
}
