package store

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lib/pq"

	"github.com/apimirror/apimirror/api/read"
	"github.com/apimirror/apimirror/schema"
	"github.com/apimirror/apimirror/schema/pg"
)

// Table is one resource's part of the store.
type Table struct {
	Resource *read.Resource
	Marks    *Marks
	Streams  *Streams
	Columns  *Columns
	// Added and Changed count the rows that this process has written.
	Added, Changed atomic.Int64

	store   *Store
	db      *pg.DB
	current atomic.Pointer[definition]
	allNew  atomic.Bool // the last batch of a sweep had only new records
	known   atomic.Pointer[digests]
	warned  atomic.Bool
	listing atomic.Pointer[string] // see Expect
}

// definition is everything about a resource that changes only with its version.
type definition struct {
	*schema.Layout
	privacy *privacy
	actions []Action
	depth   int      // the layout's
	nested  []string // the resources whose parent it is

	insert, upsert, compare func() string
}

// txn is a transaction on one table.
type txn struct {
	pg.Tx
	*definition
	table       *Table
	now         time.Time
	ahead       time.Duration // an Origin's
	confirmedAt pg.Time
	loadedAt    pg.Time
	revealedAt  pg.Time
	revealed    pq.StringArray
	matched     pq.StringArray
	noTriggers  bool // the database had none when the transaction began
	reliedOnIt  bool // rows were changed with the mirror's own search path
}

func lockName(resource string) string { return "table " + resource }

func (t *Table) exclusive() pg.Mode { return t.db.Lock(lockName(t.Resource.Name)) }
func (t *Table) shared() pg.Mode    { return t.db.SharedLock(lockName(t.Resource.Name)) }

// ErrBehind ends all work on a resource that was removed or renamed, or got another list or key, since this process started.
var ErrBehind = errors.New("this process's file is behind the definition in force: restart it with the file that was last used")

// Expect makes the table's transactions fail with ErrBehind once the stored listing is another. What this process reads
// would then put wrong rows in, and take right ones for deleted.
func (t *Table) Expect(listing string) { t.listing.Store(&listing) }

func (t *Table) do(ctx context.Context, mode pg.Mode, work func(*txn) error) error {
	return t.despiteDDL(ctx, func() error { return t.db.Do(ctx, mode, t.within(work)) })
}

func (t *Table) doLong(ctx context.Context, mode pg.Mode, work func(*txn) error) error {
	return t.despiteDDL(ctx, func() error { return t.db.DoLong(ctx, mode, t.within(work)) })
}

// despiteDDL repeats a transaction that has met a first trigger, or key columns of another type. Without the table's
// lock, those can change after the layout is read: once for its own ids, and once for each ancestor's.
func (t *Table) despiteDDL(ctx context.Context, transaction func() error) (err error) {
	for range 10 {
		err = t.despiteLostColumns(ctx, transaction)
		if pg.Code(err) != pg.UndefinedFunction && !errors.Is(err, errFirstTrigger) {
			break
		}
	}
	return err
}

func (t *Table) within(work func(*txn) error) func(pg.Tx) error {
	return func(tx pg.Tx) error {
		x := &txn{Tx: tx, table: t, definition: t.current.Load()}
		var (
			version int64
			behind  bool
		)
		err := tx.QueryRow(`
			select coalesce(version, -1), $2::text is not null and (active and listing = $2) is not true,
				confirmed_at, loaded_at, revealed_at, revealed, matched, clock_timestamp(), not `+pg.HasTriggersSQL+`
			from (select) one left join resources on name = $1`,
			t.Resource.Name, t.listing.Load(),
		).Scan(&version, &behind, &x.confirmedAt, &x.loadedAt, &x.revealedAt, &x.revealed, &x.matched, &x.now, &x.noTriggers)
		if err != nil {
			return err
		}
		if behind {
			return fmt.Errorf("%s: %w", t.Resource.Name, ErrBehind)
		}
		t.db.Clock.Set(x.now)
		if x.definition == nil || x.Version != version {
			layout, err := schema.Load(tx, t.db, t.Resource.Name)
			if err == nil {
				err = x.adopt(layout)
			}
			if err != nil {
				return err
			}
			t.current.Store(x.definition)
		}
		if err := work(x); err != nil {
			return err
		}
		return x.confirmNoTriggers()
	}
}

// adopt makes the rest of the transaction use a layout.
func (x *txn) adopt(layout *schema.Layout) error {
	if len(layout.Hash) > 0 { // another process may have set the mirror up since this one started
		stored, err := schema.Setting(x.Tx, "hash_key")
		if err != nil {
			return err
		}
		if stored != x.table.store.KeyCheck() {
			return schema.SetupError(fmt.Sprintf("%s is hashed with another key than this process's APIMIRROR_HASH_KEY: restart it with that key", layout.Name))
		}
	}
	d := &definition{Layout: layout, depth: layout.Depth(), privacy: newPrivacy(layout.Exclude, layout.Hash, x.table.store.HashKey)}
	d.insert = sync.OnceValue(func() string { return d.writeSQL(false) })
	d.upsert = sync.OnceValue(func() string { return d.writeSQL(true) })
	d.compare = sync.OnceValue(d.compareSQL)
	x.definition = d
	if err := x.Select(&d.actions, "select name, resource, trigger, condition, since from actions where resource = $1", layout.Name); err != nil {
		return err
	}
	return x.Select(&d.nested, "select name from resources where active and spec->>'Parent' = $1", layout.Name)
}

func (x *txn) run(query string, args ...any) error { return pg.Run(x.Tx, query, args...) }

// Inspect runs work, which cannot write, with the table's present layout.
func (t *Table) Inspect(ctx context.Context, work func(pg.Tx, *schema.Layout) error) error {
	return t.do(ctx, pg.ReadOnly, func(x *txn) error { return work(x.Tx, x.Layout) })
}
