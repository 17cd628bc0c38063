package schema

import (
	"fmt"
	"strings"
	"time"

	"github.com/lib/pq"

	"github.com/apimirror/apimirror/schema/pg"
)

// renameElsewhere changes a resource's name from $1 to $2 where no column `resource` has it.
var renameElsewhere = []string{
	"update spool set resources = array_replace(resources, $1::text, $2::text) where $1::text = any(resources)",
	"update resources set name = $2::text, spec = jsonb_set(spec, '{Name}', to_jsonb($2::text)), version = version + 1 where name = $1",
	"update resources set spec = jsonb_set(spec, '{Parent}', to_jsonb($2::text)), version = version + 1 where spec->>'Parent' = $1",
	`update resources set version = version + 1, spec = jsonb_set(spec, '{Above}',
		to_jsonb(array_replace(array(select jsonb_array_elements_text(spec->'Above')), $1::text, $2::text))) where spec->'Above' ? $1`,
}

// Rename moves a resource's tables and bookkeeping to another name, under the locks of both names.
func Rename(tx pg.Tx, db *pg.DB, from, to string) error {
	l, err := Load(tx, db, from)
	if err != nil {
		return err
	}
	for _, r := range l.Relations() {
		name := to + strings.TrimPrefix(r.Name, from)
		err := pg.Run(tx, "alter table if exists "+r.Table+" rename to "+pq.QuoteIdentifier(name))
		if pg.Code(err) == duplicateTable {
			return errNameTaken(db, name)
		}
		if err != nil {
			return err
		}
		if err := pg.Run(tx, "delete from columns where relation = $1", name); err != nil { // of a table that was dropped
			return err
		}
		if err := pg.Run(tx, "update columns set relation = $2 where relation = $1", r.Name, name); err != nil {
			return err
		}
	}
	if err := renameAncestor(tx, db, from, to); err != nil {
		return err
	}
	statements, err := forBookkeeping(tx, db, "update %I set resource = $2 where resource = $1")
	if err != nil {
		return err
	}
	return runEach(tx, append(statements, renameElsewhere...), from, to)
}

// Drop erases a resource's tables and bookkeeping.
func Drop(tx pg.Tx, db *pg.DB, resource string) error {
	l, err := Load(tx, db, resource)
	if err != nil {
		return err
	}
	for _, r := range l.Relations() {
		err := pg.Run(tx, "drop table if exists "+r.Table)
		if pg.Code(err) == dependentObjects {
			return SetupError(fmt.Sprintf("a view or a foreign key depends on %s.%s: drop it first", db.Schema, r.Name))
		}
		if err != nil {
			return err
		}
		if err := pg.Run(tx, "delete from columns where relation = $1", r.Name); err != nil {
			return err
		}
	}
	statements, err := forBookkeeping(tx, db, "delete from %I where resource = $1")
	if err != nil {
		return err
	}
	return runEach(tx, append(statements, "delete from resources where name = $1"), resource)
}

// forBookkeeping gives a statement for each of the mirror's own tables that has a column `resource`, so that a new table cannot be forgotten.
func forBookkeeping(tx pg.Tx, db *pg.DB, format string) (statements []string, err error) {
	err = tx.Select(&statements, `
		select format($2, relname) from pg_class c join pg_attribute on attrelid = c.oid
		where relnamespace = quote_ident($1)::regnamespace and relkind = 'r' and attname = 'resource' order by relname`, db.Internal, format)
	return statements, err
}

func runEach(tx pg.Tx, statements []string, args ...any) error {
	for _, statement := range statements {
		if err := pg.Run(tx, statement, args...); err != nil {
			return err
		}
	}
	return nil
}

// frozenCommentSQL gives the statements that put $2 before the comments of the tables $1, in place of an earlier such note.
const frozenCommentSQL = `
	select format('comment on table %s is %L', oid::regclass,
		$2 || regexp_replace(coalesce(obj_description(oid, 'pg_class'), ''), '^No longer mirrored since .*? current\. ', ''))
	from pg_class where oid in (select to_regclass(name) from unnest($1::text[]) name)`

// MarkFrozen says in a comment on each of a resource's tables that it is no longer kept current, or takes that back.
func MarkFrozen(tx pg.Tx, db *pg.DB, resource string, frozen bool) error {
	l, err := Load(tx, db, resource)
	if err != nil {
		return err
	}
	note := "No longer mirrored since " + time.Now().UTC().Format(time.DateOnly) + ": its rows are not kept current. "
	if !frozen {
		note = ""
	}
	var statements []string
	err = tx.Select(&statements, frozenCommentSQL, pq.Array(l.Tables()), note)
	if err != nil {
		return err
	}
	return runEach(tx, statements)
}

// filesSQL gives the file of each of the tables $2.
const filesSQL = `(
	select jsonb_object_agg(name, relfilenode::text) as files
	from unnest($2::text[]) name left join pg_class c on c.oid = to_regclass(name)) f`

const noteStorageSQL = "update resources set storage = files from " + filesSQL + " where name = $1 and storage <> files"

// Sound reports whether the tables have all their columns, and the files that NoteStorage last saw.
func (l *Layout) Sound(tx pg.Tx) (sound bool, err error) {
	err = tx.Get(&sound, "select storage = files from resources, "+filesSQL+" where name = $1", l.Name, pq.Array(l.Tables()))
	return sound && !l.Unfinished(), err
}

// NoteStorage stores which files the resource's tables have, and reports whether they had others. A table gets a new one
// when it is truncated, dropped or rewritten.
func (l *Layout) NoteStorage(tx pg.Tx) (moved bool, err error) {
	changed, err := pg.Affected(tx, noteStorageSQL, l.Name, pq.Array(l.Tables()))
	return changed > 0, err
}

// NoteReset tells those who copy by _synced_at that they have to copy everything again.
func (l *Layout) NoteReset(tx pg.Tx) error { return noteReset(tx, l.Name) }

func noteReset(tx pg.Tx, resource string) error {
	return pg.Run(tx, "update resources set reset_at = clock_timestamp() where name = $1", resource)
}
