package store

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/apimirror/apimirror/api"
	"github.com/apimirror/apimirror/schema/pg"
	"github.com/apimirror/apimirror/sync/rules"
)

// Marks is the queue of one table's records that have to be read.
type Marks struct{ table *Table }

// Backlog is the state of one lane of one resource.
type Backlog struct {
	Resource string
	Lane     rules.Lane
	Due      int     // counted up to a limit
	Next     pg.Time // when the first mark that is not due will be
}

// unleased treats this process's own leases as free: it knows what it has in hand, and may have failed to release the rest.
const unleased = "(leased_by is null or leased_by = $1 or leased_by not in (select id from living))"

// Backlogs lists the lanes that have marks, most urgent first. Its cost does not grow with their number.
func (s *Store) Backlogs(ctx context.Context, limit int) (backlogs []Backlog, err error) {
	err = s.DB.Select(ctx, pg.Lookups, &backlogs, `
		select r.name as resource, lane, count(*) filter (where due_at <= now()) as due, min(due_at) filter (where due_at > now()) as next
		from resources r, generate_series(0, 2) lanes (lane), lateral (
			select due_at from marks where resource = r.name and marks.lane = lanes.lane and due_at is not null and `+unleased+` order by due_at limit $2) m
		group by 1, 2 order by lane, min(due_at)`, s.Jobs.Process, limit)
	return backlogs, err
}

// Lease is a mark that this process is to read.
type Lease struct {
	Key        string
	Address    string
	Source     rules.Source
	MarkedAt   pg.Time `db:"marked_at"`
	NotFoundAt pg.Time `db:"not_found_at"` // when an earlier GET gave 404
	Decisive   bool    // a 404 could delete the record, with no event to say so
	Dropped    bool    // a sweep has missed the record, or an event has announced its delete
	Raw        string  // the stored record, if the address has to be made from it
}

// leaseMarksSQL takes the condition for an overtaken mark, the account in a key, and the record that an address needs.
const leaseMarksSQL = `
	with taken as materialized (
		select m.ctid as place, %s as overtaken from marks m
		where resource = $2 and lane = $3 and due_at <= now() and ` + unleased + ` and key <> all($5::text[])
			and %s <> all($7::text[]) and starts_with(key, $8)
		order by due_at limit $4 for update skip locked
	), cleared as (
		delete from marks where ctid = any(array(select place from taken where overtaken))
	), leased as (
		update marks set leased_by = $1, lane = case lane when 2 then 2 else 0 end
		where ctid = any(array(select place from taken where not overtaken)) returning *
	)
	select key, coalesce(address, '') as address, source, marked_at, not_found_at, %s as raw,
		delete_at is null and (not_found_at is not null or doubt <> '') as decisive,
		delete_at is not null or doubt = 'missing' as dropped
	from leased l`

// Lease takes due marks, except those that are busy. It clears, and leaves out, the ones whose row has overtaken them.
func (m *Marks) Lease(ctx context.Context, lane rules.Lane, limit int, busy Busy) (leases []Lease, err error) {
	store := m.table.store
	err = m.table.do(ctx, pg.Lookups+pg.Volatile, func(x *txn) error {
		raw := "''"
		if len(m.table.Resource.AddressFields()) > 0 {
			raw = fmt.Sprintf("coalesce(case when l.address is null then (select t._raw::text from %s) end, '')", x.rowOf("l.key"))
		}
		return x.Select(&leases, fmt.Sprintf(leaseMarksSQL, x.overtakenSQL("$6"), x.AccountIn("key"), raw),
			store.Jobs.Process, x.Name, int(lane), limit, pg.Strings(busy.InHand), x.providerNow(), pg.Strings(busy.Accounts), string(store.Only))
	})
	return leases, err
}

// overtakenSQL is true for a mark m that needs no read, because the row is strictly newer than all that it expects.
func (d *definition) overtakenSQL(providerNow string) string {
	const namesOnlyVersions = "m.expect is not null and m.guess is null and m.delete_at is null and m.doubt = ''"
	const rowIsNewer = "t._intact and t.updated_at > m.expect and t.updated_at > m.change_at - interval '1 second'"
	return fmt.Sprintf("(%s and exists (select from %s where %s and t.updated_at <= %s))", namesOnlyVersions, d.rowOf("m.key"), rowIsNewer, providerNow)
}

// Release gives leases back untried.
func (m *Marks) Release(ctx context.Context, keys []string) error {
	_, err := m.table.db.Exec(ctx, pg.Lookups+pg.Volatile, `
		update marks set leased_by = null where ctid = any(array(select m.ctid from unnest($2::text[]) u (key), `+lockedMark+`))`,
		m.table.Resource.Name, pg.Strings(keys))
	return err
}

// Doubt has one record read again. If the answer is 404, it counts as a sweep's finding would.
func (m *Marks) Doubt(ctx context.Context, key string) error {
	return m.markOne(ctx, key, rules.Resync, rules.DoubtMissing)
}

// Check has one record read again.
func (m *Marks) Check(ctx context.Context, key string, source rules.Source) error {
	return m.markOne(ctx, key, source, rules.DoubtCheck)
}

func (m *Marks) markOne(ctx context.Context, key string, source rules.Source, doubt rules.Doubt) error {
	defer m.table.store.Marked.Ring()
	_, err := m.table.db.Exec(ctx, "", raiseKeysSQL("select $2::text, $3::text, $4::text"), m.table.Resource.Name, key, string(source), doubt)
	return err
}

// Retried counts what Retry has queued.
type Retried struct{ Records, Lists int64 }

// Retry makes the records and streams that had errors due, with all their retries. A scope limits it to one account's.
func Retry(ctx context.Context, db *pg.DB, resources []string, only ...api.Scope) (n Retried, err error) {
	const erring = "resource = any($1::text[]) and error <> ''"
	err = db.Get(ctx, "", &n, `
		with streams as (
			update tasks set due_at = now(), attempts = 0, error = '', failed_at = null where `+erring+` and starts_with(scope, $2)
			returning resource, scope
		), records as (
			update marks set due_at = now(), attempts = 0, error = '', cause = '', failed_at = null
			where `+erring+` and held = '' and starts_with(key, $2) returning 1
		)
		select (select count(distinct (resource, scope)) from streams) as lists, (select count(*) from records) as records`,
		pg.Strings(resources), string(cmp.Or(only...)))
	return n, err
}

// Postpone puts off the due marks of one account or stream until a moment, and gives their leases back.
func (m *Marks) Postpone(ctx context.Context, scope api.Scope, until time.Time) error {
	_, err := m.table.db.Exec(ctx, pg.Lookups+pg.Volatile, `
		update marks set due_at = $3, leased_by = null where ctid = any(array(
			select ctid from marks where resource = $1 and `+under("key", "$2::text")+` and (due_at <= now()) is true for update skip locked))`,
		m.table.Resource.Name, string(scope), pg.At(until))
	return err
}
