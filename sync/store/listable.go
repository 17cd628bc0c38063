package store

import (
	"context"
	"time"

	"github.com/lib/pq"

	"github.com/apimirror/apimirror/api"
	"github.com/apimirror/apimirror/schema/pg"
)

// Marks in the lane rules.Listable are answered by one list, if many of them wait.

// listableSQL is true for those marks m of the resource $1 under the scope $3.
var listableSQL = "m.resource = $1 and m.lane = 1 and m.due_at is not null and " + under("m.key", "$3::text")

// Expected describes the versions that some listable marks wait for.
type Expected struct {
	Marks  int
	Starts []time.Time // cut the versions into equal parts, so a list must begin at the first
	Latest time.Time
}

// Listables takes the listable marks that got a hint after a time. It clears those that need no read, and describes the rest.
func (m *Marks) Listables(ctx context.Context, scope api.Scope, after time.Time, parts int) (expected Expected, err error) {
	const isNew = " and ($4::timestamptz is null or marked_at > $4)"
	hintedAfter := pg.At(pg.TimeIf(!after.IsZero(), m.table.db.Clock.Moment(after)))
	err = m.table.do(ctx, pg.Lookups+pg.Volatile, func(x *txn) error {
		err := x.run(`
			delete from marks where ctid = any(array(
				select m.ctid from marks m where `+listableSQL+isNew+` and `+x.overtakenSQL("$2")+` for update skip locked))`,
			x.Name, x.providerNow(), string(scope), hintedAfter)
		if err != nil {
			return err
		}
		var (
			starts pq.Int64Array
			latest pg.Time
		)
		err = x.QueryRow(`
			select count(*), max(greatest(expect, guess)), percentile_disc(array(select generate_series(0, $2::int - 1) / $2::int::float8))
				within group (order by (extract(epoch from greatest(expect, guess)) * 1e6)::bigint)
			from marks m where `+listableSQL+isNew, x.Name, parts, string(scope), hintedAfter).Scan(&expected.Marks, &latest, &starts)
		expected.Latest = latest.Time
		for _, micros := range starts {
			expected.Starts = append(expected.Starts, time.UnixMicro(micros))
		}
		return err
	})
	return expected, err
}

// Awaited counts, up to a limit, the listable marks from before a time that still need a read.
func (m *Marks) Awaited(ctx context.Context, scope api.Scope, before time.Time, limit int) (n int, err error) {
	err = m.table.do(ctx, pg.Lookups+pg.ReadOnly, func(x *txn) error {
		return x.Get(&n, `
			select count(*) from (
				select from marks m where `+listableSQL+` and marked_at <= $4 and not `+x.overtakenSQL("$2")+` limit $5) awaited`,
			x.Name, x.providerNow(), string(scope), pg.At(m.table.db.Clock.Moment(before)), limit)
	})
	return n, err
}

// Unlist leaves to GETs the listable marks that a list, begun at the given time, has not cleared.
func (m *Marks) Unlist(ctx context.Context, scope api.Scope, began time.Time) error {
	_, err := m.table.db.Exec(ctx, pg.Lookups+pg.Volatile, `
		update marks set lane = 0, due_at = least(due_at, now()) where ctid = any(array(
			select ctid from marks m where `+listableSQL+` and marked_at <= $2 for update skip locked))`,
		m.table.Resource.Name, pg.At(m.table.db.Clock.Moment(began)), string(scope))
	return err
}
