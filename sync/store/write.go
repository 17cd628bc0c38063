package store

import (
	"fmt"
	"strings"
	"time"

	"github.com/apimirror/apimirror/schema"
	"github.com/apimirror/apimirror/schema/pg"
	"github.com/apimirror/apimirror/sync/rules"
)

// writeSQL is the one statement that writes rows. Without replace it spares the cost of looking for a conflict.
// The records come as text, and are parsed one at a time: a whole jsonb[] would take the server ten times its size.
func (d *definition) writeSQL(replace bool) string {
	names, values := d.Projection(d.Main.Columns, "u.raw", true)
	statement := fmt.Sprintf(`
		insert into %s (%s, updated_at, _raw, _synced_at, _seal%s)
		select %s, u.stamp, u.raw, statement_timestamp(), array[u.digest, %s, u.began]%s
		from (
			select key, stamp, digest, began, raw::jsonb from (
				select unnest($1::text[]) as key, unnest($2::timestamptz[]) as stamp, unnest($3::bigint[]) as digest,
					unnest($4::bigint[]) as began, unnest($5::text[]) as raw) texts
			offset 0) u`,
		d.Main.Table, d.KeyColumns(), names, d.KeyValues("u.key"), schema.XID, values)
	if !replace {
		return statement
	}
	var assignments strings.Builder
	for _, c := range d.Main.Columns {
		fmt.Fprintf(&assignments, ", %[1]s = excluded.%[1]s", c.Quoted())
	}
	return fmt.Sprintf(`%s on conflict (%s) do update set
		updated_at = excluded.updated_at, _raw = excluded._raw, _synced_at = excluded._synced_at, _seal = excluded._seal%s`,
		statement, d.KeyColumns(), assignments.String())
}

func (x *txn) write(p *plan, _ Origin) error {
	if len(p.writes) == 0 {
		return nil
	}
	keys := keysOfDecisions(p.writes)
	statement := x.insert
	if int(p.added) < len(p.writes) {
		statement = x.upsert
	}
	documents := pg.Records(p.writes, func(d rules.Decision) string { return d.JSON })
	defer pg.Recycle(documents)
	err := x.changeRows(statement(), keys,
		pg.Times(p.writes, func(d rules.Decision) time.Time { return d.Stamp }),
		pg.Integers(p.writes, func(d rules.Decision) int64 { return d.Digest }),
		pg.Integers(p.writes, func(d rules.Decision) int64 { return d.BeganAt.UnixMicro() }),
		documents) // last, so that the driver's buffer grows only once
	if err != nil {
		return err
	}
	var restored []string
	for _, d := range p.writes {
		if d.Tombstone != nil {
			restored = append(restored, d.Key)
		}
	}
	if len(restored) > 0 {
		if err := x.run("delete from tombstones where resource = $1 and key = any($2::text[])", x.Name, pg.Strings(restored)); err != nil {
			return err
		}
	}
	if err := x.derive(keys); err != nil {
		return err
	}
	return x.extendHistory(keys)
}

// derive makes the child rows and the list of misfits follow the main table, for the given keys.
func (x *txn) derive(keys pg.Array) error {
	for _, r := range x.Arrays {
		err := x.changeRows(fmt.Sprintf("delete from %s where %s = any(array(select %s from unnest($1::text[]) u (key)))", r.Table, x.OwnerColumn(), x.Owner("u.key")), keys)
		if err != nil {
			return err
		}
		names, values := x.Projection(r.Columns, "e.raw", true)
		keyNames, keyValues := x.ChildKey("t")
		err = x.changeRows(fmt.Sprintf("insert into %s (%s, _position, _raw%s) select %s, e.position, e.raw%s from unnest($1::text[]) u (key), %s, %s",
			r.Table, keyNames, names, keyValues, values, x.rowOf("u.key"), r.Elements("t._raw")), keys)
		if err != nil {
			return err
		}
	}
	if len(x.Pins) == 0 {
		return nil
	}
	if err := x.run("delete from misfits where resource = $1 and key = any($2::text[])", x.Name, keys); err != nil {
		return err
	}
	return x.noteMisfits("unnest($2::text[]) u (key), "+x.rowOf("u.key"), keys)
}

// noteMisfits lists the values that break a pin. from yields rows of the main table as t.
func (x *txn) noteMisfits(from string, args ...any) error {
	broken := func(c schema.Column, alias string) string {
		return fmt.Sprintf(`%s.%s is null and %s not in ('null', '""')`, alias, c.Quoted(), schema.Pick(alias+"._raw", c.Path))
	}
	checks := []string{"null::text"}
	for _, c := range x.Main.Pinned() {
		checks = append(checks, nameIf(broken(c, "t"), c.Name))
	}
	for _, r := range x.Arrays {
		for _, c := range r.Pinned() {
			inChild := fmt.Sprintf("exists (select from %s c where c.%s = %s and %s)", r.Table, x.OwnerColumn(), x.Owner(x.Key("t")), broken(c, "c"))
			checks = append(checks, nameIf(inChild, r.Name+"."+c.Name))
		}
	}
	return x.run(fmt.Sprintf("insert into misfits select $1, %s, unnest(array_remove(array[%s], null)) from %s on conflict do nothing",
		x.Key("t"), strings.Join(checks, ", "), from), append([]any{x.Name}, args...)...)
}
