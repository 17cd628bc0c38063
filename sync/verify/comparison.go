package verify

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/apimirror/apimirror/schema"
	"github.com/apimirror/apimirror/schema/pg"
	"github.com/apimirror/apimirror/sync/pull"
	"github.com/apimirror/apimirror/sync/rules"
	"github.com/apimirror/apimirror/sync/store"
)

// comparison collects the differences between a table and the provider in scratch tables.
type comparison struct {
	name  string
	table *store.Table
	db    *pg.DB
	run   int64
	began time.Time // a moment

	// In the provider's time. A version after changingFrom came about during the comparison, and one before arrivedBy
	// should be in the table by now.
	changingFrom, arrivedBy time.Time
}

var errScratchLost = errors.New("the database restarted meanwhile: run it again")

// beginSQL also removes what dead runs have left. Its row with no keys is lost with the others if a crash empties the table.
const beginSQL = `
	with old_keys as (delete from compared where at < now() - interval '1 day'),
		old_differences as (delete from differences where at < now() - interval '1 day')
	insert into compared (run, keys) values (nextval('serials'), '{}')
	returning run, clock_timestamp(), (select min(settled) from streams where resource = $1)`

func begin(ctx context.Context, s *store.Store, reader *pull.Reader) (*comparison, error) {
	c := &comparison{name: reader.Table().Resource.Name, table: reader.Table(), db: s.DB}
	err := c.table.Scan(ctx, pg.Volatile, func(tx pg.Tx, _ *schema.Layout) error {
		var settled pg.Time
		err := tx.QueryRow(beginSQL, c.name).Scan(&c.run, &c.began, &settled)
		c.arrivedBy = settled.Time
		return err
	})
	return c, err
}

func (c *comparison) close(ctx context.Context) error {
	return c.db.DoLong(ctx, pg.Volatile, func(tx pg.Tx) error {
		return pg.Run(tx, "with keys as (delete from compared where run = $1) delete from differences where run = $1", c.run)
	})
}

const forgetSQL = "delete from differences where run = $1 and key = any($2::text[])"

// add compares reads with their rows. A second look at a record replaces the first.
func (c *comparison) add(ctx context.Context, reads []rules.Read, secondLook bool) error {
	return c.table.Compare(ctx, reads, func(tx pg.Tx, found store.Compared) error {
		statement := "insert into compared (run, keys) values ($1, $2::text[])"
		if secondLook {
			statement = forgetSQL
		}
		if err := pg.Run(tx, statement, c.run, found.Keys); err != nil {
			return err
		}
		var differences []Difference
		for _, mismatch := range found.Mismatches {
			if d, differs := c.classify(found.Rules, mismatch); differs {
				d.Address = c.table.Resource.Address(mismatch.JSON)
				differences = append(differences, d)
			}
		}
		return c.insert(tx, differences)
	})
}

const insertSQL = `
	insert into differences as d (run, key, kind, fields, note, address, stamp, certain)
	select $1, key, kind, coalesce(fields, '{}'), note, address, stamp, certain from jsonb_populate_recordset(null::differences, $2::jsonb)
	on conflict (run, key) do update set certain = d.certain and excluded.certain and d.stamp is not distinct from excluded.stamp`

// insert takes a record that differs in two reads to be in flight.
func (c *comparison) insert(tx pg.Tx, differences []Difference) error {
	if len(differences) == 0 {
		return nil
	}
	rows := make([]map[string]any, len(differences))
	for i, d := range differences {
		rows[i] = map[string]any{"key": d.Key, "kind": d.Kind, "fields": d.Fields, "note": d.Note, "address": d.Address, "stamp": d.Stamp, "certain": d.Certain}
	}
	text, err := json.Marshal(rows)
	if err != nil {
		return err
	}
	return pg.Run(tx, insertSQL, c.run, string(text))
}

func (c *comparison) replace(ctx context.Context, differences []Difference) error {
	return c.db.Do(ctx, pg.Volatile, func(tx pg.Tx) error {
		keys := pg.Texts(differences, func(d Difference) string { return d.Key })
		if err := pg.Run(tx, forgetSQL, c.run, keys); err != nil {
			return err
		}
		return c.insert(tx, differences)
	})
}

func (c *comparison) forget(ctx context.Context, keys []string) error {
	_, err := c.db.Exec(ctx, pg.Volatile, forgetSQL, c.run, pg.Strings(keys))
	return err
}

// unseenSQL passes over the rows that the mirror has written since the moment $3, unless someone has edited them, and those
// from before the start $6.
const unseenSQL = `
	insert into differences (run, key, kind, fields, address, certain)
	select $1, %[1]s, $2, '{}', '', false from %[2]s t
	left join (select distinct unnest(keys) as key from compared where run = $1) s on s.key = %[1]s
	where s.key is null and (%[5]s < $3 or (%[3]s) is not true)
		and (t.updated_at < $6) is not true and %[4]s not in (select unnest($4::text[])) and %[6]s in (select unnest($5::text[]))
	on conflict do nothing`

// addUnseen lists the rows that no read returned, except under the scopes whose lists could not be read,
// and in the accounts that are not being read.
func (c *comparison) addUnseen(ctx context.Context, unread, accounts []string) error {
	return c.table.Scan(ctx, pg.Scans, func(tx pg.Tx, l *schema.Layout) error {
		var intact bool
		if err := tx.Get(&intact, "select exists (select from compared where run = $1 and keys = '{}')", c.run); err != nil || !intact {
			return cmp.Or(err, errScratchLost)
		}
		scope := l.Scope("t")
		query := fmt.Sprintf(unseenSQL, l.Key("t"), l.Main.Table, schema.Intact("t"), scope, schema.WrittenAt("t"), l.AccountIn(scope))
		start := c.table.Resource.Traits().Start
		return pg.Run(tx, query, c.run, Extra, pg.At(c.began), pg.Strings(unread), pg.Strings(accounts), pg.At(start))
	})
}

func (c *comparison) countSeen(ctx context.Context, scope string) (n int, err error) {
	err = c.db.DoLong(ctx, pg.Scans, func(tx pg.Tx) error {
		return tx.Get(&n, "select count(distinct key) from compared, unnest(keys) key where run = $1 and starts_with(key, $2)", c.run, scope)
	})
	return n, err
}

// eachPage visits the differences in the order of keys: all of them, or those that deserve a second look.
func (c *comparison) eachPage(ctx context.Context, uncertainOnly bool, limit int, visit func([]Difference) error) error {
	for after := ""; ; {
		var differences []Difference
		err := c.db.Select(ctx, "", &differences, `
			select key, kind, fields, note, address, stamp, certain from differences
			where run = $1 and key > $2 and not (certain and $3) order by key limit $4`, c.run, after, uncertainOnly, limit)
		if err != nil || len(differences) == 0 {
			return err
		}
		after = differences[len(differences)-1].Key
		if err := visit(differences); err != nil {
			return err
		}
	}
}

// caughtUpSQL takes a query for the row of the difference d, and the condition that nobody has edited that row.
const caughtUpSQL = `
	delete from differences d where run = $1 and not certain and case kind
		when $2 then not exists (%[1]s offset 0)
		else exists (%[1]s and %[2]s and t._synced_at > d.at and (t.updated_at >= d.stamp) is not false offset 0) end`

// dropCaughtUp forgets the uncertain differences whose row the mirror has since written or removed: a record that never
// stops changing may not be equal at any one look. It counts the uncertain ones that are left.
func (c *comparison) dropCaughtUp(ctx context.Context) (left int, err error) {
	err = c.table.Scan(ctx, pg.Lookups, func(tx pg.Tx, l *schema.Layout) error {
		row := fmt.Sprintf("select from %s t where %s", l.Main.Table, l.Is("t", "d.key"))
		err := pg.Run(tx, fmt.Sprintf(caughtUpSQL, row, schema.Intact("t")), c.run, Extra)
		if err != nil {
			return err
		}
		return tx.Get(&left, "select count(*) from differences where run = $1 and not certain", c.run)
	})
	return left, err
}
