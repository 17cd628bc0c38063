package store

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/lib/pq"

	"github.com/apimirror/apimirror/schema"
	"github.com/apimirror/apimirror/schema/pg"
)

// stored is a JSON document and the key or place of its row.
type stored struct{ Place, Raw string }

// each walks a query's result in batches.
func (x *txn) each(query string, visit func([]stored) error) error {
	if err := x.run("declare stored cursor for " + query); err != nil {
		return err
	}
	for {
		var batch []stored
		if err := x.Select(&batch, "fetch 200 from stored"); err != nil {
			return err
		}
		if len(batch) == 0 {
			return x.run("close stored")
		}
		if err := visit(batch); err != nil {
			return err
		}
	}
}

// rebuild scrubs what is stored, if the spec hides more than it did, and fills new child and history tables.
func (x *txn) rebuild(before schema.Spec, created []string) error {
	if HidesMore(x.Spec, before) {
		x.table.store.Log.Info("scrubbing stored records", "resource", x.Name)
		if err := x.scrubAll(); err != nil {
			return err
		}
	}
	news := &schema.News{}
	everyRow := fmt.Sprintf("select %s as place, _raw as raw from %s t", x.Key("t"), x.Main.Table)
	err := x.each(everyRow, func(batch []stored) error {
		for _, row := range batch {
			x.ObserveFields(news, row.Raw)
		}
		return nil
	})
	if err != nil {
		return err
	}
	layout := x.Layout
	if news.Any() {
		layout, _, err = x.Learn(x.Tx, news)
	}
	if err == nil && layout.Unfinished() {
		fresh := slices.DeleteFunc(layout.Relations(), func(r *schema.Relation) bool { return !slices.Contains(created, r.Name) })
		layout, err = layout.Reshape(x.Tx, fresh, nil)
	}
	if err == nil {
		err = x.adopt(layout)
	}
	if err != nil {
		return err
	}
	if err := x.NoteReset(x.Tx); err != nil {
		return err
	}
	return x.deriveWhere("true")
}

// deriveWhere makes the child rows and the history follow the rows t that satisfy a condition.
func (x *txn) deriveWhere(condition string) error {
	if len(x.Arrays) == 0 && !x.History {
		return nil
	}
	if err := x.run(string(pg.Lookups)); err != nil {
		return err
	}
	return x.each(fmt.Sprintf("select %s as place from %s t where %s", x.Key("t"), x.Main.Table, condition), func(batch []stored) error {
		keys := pg.Texts(batch, func(row stored) string { return row.Place })
		if err := x.derive(keys); err != nil {
			return err
		}
		return x.extendHistory(keys)
	})
}

// scrubAll reaches every copy of a record. Child tables are made anew from the main table afterwards.
func (x *txn) scrubAll() error {
	matched := map[string]bool{}
	// The digest is of the text as it arrived, which is gone.
	seal := ", _seal[1] = 0, _seal[2] = " + schema.XID + ", " + schema.Touch
	if err := x.scrub(Copies{x.Main.Table, "_raw", "true"}, "", x.Assignments(x.Main.Columns, "u.raw")+seal, matched); err != nil {
		return err
	}
	if x.Past != nil {
		if err := x.scrub(Copies{x.Past.Table, "_raw", "true"}, "", x.Assignments(x.Past.Columns, "u.raw"), matched); err != nil {
			return err
		}
	}
	for _, copies := range x.copiesElsewhere() {
		copies.Table = x.table.db.Private(copies.Table)
		// The resource's lock does not cover these tables, and a row must keep its place until it is scrubbed.
		if err := x.scrub(copies, "for update", "", matched); err != nil {
			return err
		}
	}
	return x.noteMatched(matched)
}

func (x *txn) copiesElsewhere() []Copies {
	return append(x.table.store.Calls.Copies(x.Name), Copies{"tombstones", "raw", "resource = " + pq.QuoteLiteral(x.Name)})
}

// scrub rewrites the copies that have something to hide. assignments are for the rest of such a row.
func (x *txn) scrub(c Copies, locking, assignments string, matched map[string]bool) error {
	query := fmt.Sprintf("select ctid::text as place, %s as raw from %s where %s and %[1]s is not null %[4]s", c.Column, c.Table, c.Where, locking)
	update := fmt.Sprintf(`
		update %s t set %s = u.raw%s from unnest($1::text[], $2::jsonb[]) u (place, raw)
		where t.ctid = any($1::text[]::tid[]) and t.ctid = u.place::tid and t.%[2]s <> u.raw`, c.Table, c.Column, assignments)
	return x.each(query, func(batch []stored) error {
		for i := range batch {
			batch[i].Raw = x.privacy.scrub(batch[i].Raw, matched)
		}
		return x.changeRows(update, pg.Texts(batch, func(row stored) string { return row.Place }), pg.Documents(batch, func(row stored) string { return row.Raw }))
	})
}

// Vacuum frees the old versions of scrubbed rows, and replaces the samples of them in the planner's statistics.
func (t *Table) Vacuum(ctx context.Context) error {
	var tables []string
	err := t.do(ctx, pg.ReadOnly, func(x *txn) error {
		tables = x.Tables()
		for _, copies := range x.copiesElsewhere() {
			tables = append(tables, t.db.Private(copies.Table))
		}
		return nil
	})
	if err != nil {
		return err
	}
	session, err := t.db.Session(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = session.Close() }() // it only returns to the pool
	_, err = session.ExecContext(ctx, "vacuum (analyze, truncate false) "+strings.Join(slices.Compact(tables), ", "))
	return err
}
