package schema

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/lib/pq"

	"github.com/apimirror/apimirror/schema/pg"
)

// A table's own columns are those that it has whatever the records hold. Unlike the others, they do not follow from _raw.

const (
	syncedAtDefinition = "_synced_at timestamptz not null default now()"
	sealDefinition     = "_seal bigint[]"
)

// restorable has the columns that are safe to add again. A row with no seal counts as edited by hand, and a later
// _synced_at only has a row copied again.
var restorable = map[string]string{"_seal": sealDefinition, "_synced_at": syncedAtDefinition}

// ownTable is one of the tables of an active resource.
type ownTable struct {
	resource string
	name     string
	columns  []string
	remade   string   // how it gets its rows again after it is dropped
	oldLacks []string // the columns that it lacks in format 1, until completeKeys adds them

	dropped bool
	lost    []string // of columns
}

func (s Spec) ownTables() []ownTable {
	tables := []ownTable{{
		resource: s.Name, name: s.Name,
		columns: append(s.keyColumns(), "updated_at", "_raw", "_synced_at", "_seal"),
		remade:  "loads it again from the API",
	}}
	if s.History {
		tables = append(tables, ownTable{
			resource: s.Name, name: s.HistoryName(),
			columns: append(s.keyColumns(), "updated_at", "_valid_from", "_valid_to", "_raw"),
			remade:  "starts it again without its past versions",
		})
	}
	for _, path := range s.Children {
		key := s.keyColumnsOf(&Relation{Array: []string{path}})
		child := ownTable{
			resource: s.Name, name: s.ChildName(path),
			columns: slices.Concat(key, []string{"_position", "_raw"}),
			remade:  "fills it again from " + s.Name,
		}
		if s.Parent != "" {
			child.oldLacks = slices.DeleteFunc(slices.Clone(key), func(column string) bool { return column == parentColumn })
		}
		tables = append(tables, child)
	}
	return tables
}

// oneSnapshot keeps a change of keys, which another process commits meanwhile, from looking like a loss.
const oneSnapshot pg.Mode = "set transaction isolation level repeatable read, read only;"

// lostSQL picks, of the pairs of a table $1 and a column $2, those that the schema $3 lacks. to_regclass would look past the snapshot.
const lostSQL = `
	select relation, name, c.oid is null as dropped
	from unnest($1::text[], $2::text[]) with ordinality u (relation, name, n)
	left join pg_class c on relname = relation::name and relnamespace = (select oid from pg_namespace where nspname = $3)
	where not exists (select from pg_attribute where attrelid = c.oid and attname = name::name) order by n`

// damagedTables lists the tables that were dropped, or lack some of their own columns. It takes two queries for any
// number, which need oneSnapshot.
func damagedTables(tx pg.Tx, db *pg.DB) ([]ownTable, error) {
	var specs [][]byte
	if err := tx.Select(&specs, "select spec from resources where active order by name"); err != nil {
		return nil, err
	}
	var tables []ownTable
	for _, text := range specs {
		var spec Spec
		if err := json.Unmarshal(text, &spec); err != nil {
			return nil, err
		}
		tables = append(tables, spec.ownTables()...)
	}

	byName := map[string]*ownTable{}
	var relations, names []string
	for i, t := range tables {
		byName[t.name] = &tables[i]
		for _, column := range t.columns {
			relations = append(relations, t.name)
			names = append(names, column)
		}
	}
	var losses []struct {
		Relation, Name string
		Dropped        bool
	}
	if err := tx.Select(&losses, lostSQL, pq.Array(relations), pq.Array(names), db.Schema); err != nil {
		return nil, err
	}
	for _, loss := range losses {
		t := byName[loss.Relation]
		t.dropped = loss.Dropped
		t.lost = append(t.lost, loss.Name)
	}
	return slices.DeleteFunc(tables, func(t ownTable) bool { return len(t.lost) == 0 || slices.Equal(t.lost, t.oldLacks) }), nil
}

// lastingLoss returns a SetupError if a table has lost a column that only a person can bring back.
func (t ownTable) lastingLoss(db *pg.DB) error {
	i := slices.IndexFunc(t.lost, func(column string) bool { return restorable[column] == "" })
	if t.dropped || i < 0 {
		return nil
	}
	return SetupError(fmt.Sprintf("the column %s of %s.%s was dropped or renamed by hand: give it its name back, or run "+
		"`apimirror sql --write 'drop table %s cascade'`, which also drops the views on it, and then `apimirror sync`, which %s",
		t.lost[i], db.Schema, t.name, db.Table(t.name), t.remade))
}

// addLost adds columns that are all restorable. Neither rewrites the table.
func (t ownTable) addLost(tx pg.Tx, db *pg.DB) error {
	for _, column := range t.lost {
		if err := pg.Run(tx, "alter table "+db.Table(t.name)+" add column if not exists "+restorable[column]); err != nil {
			return fmt.Errorf("add the column %s, which was dropped by hand, to %s again: %w", column, t.name, err)
		}
	}
	if slices.Contains(t.lost, "_synced_at") {
		return noteReset(tx, t.resource)
	}
	return nil
}
