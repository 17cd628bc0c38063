package schema

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/lib/pq"

	"github.com/apimirror/apimirror/api"
	"github.com/apimirror/apimirror/schema/pg"
)

// Load reads a resource's layout. The caller holds the resource's lock, or can bear a layout that is a moment old.
func Load(tx pg.Tx, db *pg.DB, resource string) (*Layout, error) {
	l := &Layout{db: db, parts: map[string]*part{}}
	var spec []byte
	err := tx.QueryRow("select spec, version, overflow, text_keys, id_kinds from resources where name = $1", resource).
		Scan(&spec, &l.Version, &l.Overflow, &l.textKeys, &l.idKinds)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, fmt.Errorf("%s has not been mirrored yet: run `apimirror sync`", resource)
	}
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(spec, &l.Spec); err != nil {
		return nil, err
	}
	if err := l.loadFields(tx); err != nil {
		return nil, err
	}
	if err := l.loadRelations(tx); err != nil {
		return nil, err
	}
	return l, l.loadKey(tx)
}

// next announces a change to all processes and loads its result.
func (l *Layout) next(tx pg.Tx) (*Layout, error) {
	if err := pg.Run(tx, "update resources set version = version + 1 where name = $1", l.Name); err != nil {
		return nil, err
	}
	return Load(tx, l.db, l.Name)
}

func (l *Layout) loadFields(tx pg.Tx) error {
	l.parts[recordPart] = &part{byKey: map[string]*field{}}
	for _, path := range l.Children {
		l.parts[path] = &part{name: path, array: api.SplitPath(path), byKey: map[string]*field{}}
	}
	var fields []*field
	if err := tx.Select(&fields, "select part, label, name, path, kinds from fields where resource = $1 order by position", l.Name); err != nil {
		return err
	}
	pins := map[fieldID]Type{}
	for _, pin := range l.Pins {
		f := l.pinned(pin)
		pins[f.id()] = f.pin
	}
	for _, f := range fields {
		f.pin = pins[f.id()]
		if p := l.parts[f.Part]; p != nil {
			p.add(f)
		}
	}
	return nil
}

func (l *Layout) loadRelations(tx pg.Tx) error {
	l.Main = l.newRelation(l.Name, recordPart)
	for _, path := range l.Children {
		l.Arrays = append(l.Arrays, l.newRelation(l.ChildName(path), path))
	}
	// The column tells a history table from another that only has its name.
	hasPast, err := hasColumn(tx, l.db.Table(l.HistoryName()), "_valid_to")
	if err != nil {
		return err
	}
	if hasPast {
		l.Past = l.newRelation(l.HistoryName(), recordPart)
	}
	for _, r := range l.Relations() {
		if err := r.loadColumns(tx); err != nil {
			return err
		}
	}
	return nil
}

func (l *Layout) newRelation(name, partName string) *Relation {
	p := l.parts[partName]
	return &Relation{Name: name, Table: l.db.Table(name), Array: p.array, part: p}
}

// presentSQL joins a row c of `columns` to its attribute a in table $2. There is none if someone has dropped the column,
// even if they have made another of that name since.
const presentSQL = `a.attrelid = to_regclass($2) and a.attname = c.name::name
	and not exists (select from pg_attribute where attrelid = a.attrelid and attnum = c.attnum and attisdropped)`

const columnsSQL = `
	select c.name, c.path, c.type, c.state, c.target, a.attnum is not null as present
	from columns c left join pg_attribute a on ` + presentSQL + `
	where c.relation = $1 order by a.attnum`

func (r *Relation) loadColumns(tx pg.Tx) error {
	var columns []struct {
		Column
		Present bool
	}
	if err := tx.Select(&columns, columnsSQL, r.Name, r.Table); err != nil {
		return err
	}
	for _, c := range columns {
		f := r.part.named(c.Target)
		if f != nil && f.isServedBy(c.Column) {
			c.pinned = f.pin != ""
			c.fits = f.Kinds.castPlainlyTo(c.Type)
		}
		if c.Present {
			r.Columns = append(r.Columns, c.Column)
		} else if f != nil && c.State == live {
			r.Dropped = append(r.Dropped, c.Column)
		}
	}
	return nil
}

const noteNumbersSQL = `
	update columns c set attnum = a.attnum from pg_attribute a
	where c.relation = $1 and c.attnum is distinct from a.attnum and ` + presentSQL

// noteColumnNumbers stores the numbers by which presentSQL knows the columns. A restore changes them.
func (l *Layout) noteColumnNumbers(tx pg.Tx) error {
	for _, r := range l.Relations() {
		if err := r.noteColumnNumbers(tx); err != nil {
			return err
		}
	}
	return nil
}

func (r *Relation) noteColumnNumbers(tx pg.Tx) error {
	return pg.Run(tx, noteNumbersSQL, r.Name, r.Table)
}

// keyTypesSQL gives the types of the columns $2 of table $1, in order. One that does not exist yet will be text.
const keyTypesSQL = `
	select coalesce((select atttypid::regtype::text from pg_attribute where attrelid = to_regclass($1) and attname = name::name), 'text')
	from unnest($2::text[]) with ordinality u (name, n) order by n`

// idKindsSQL gives the kinds of id that the resources $1 have had, in order.
const idKindsSQL = `
	select coalesce(id_kinds, 0) from unnest($1::text[]) with ordinality u (name, n) left join resources using (name) order by n`

func (l *Layout) loadKey(tx pg.Tx) error {
	if err := tx.Select(&l.keyTypes, keyTypesSQL, l.Main.Table, pq.Array(l.keyColumns())); err != nil {
		return err
	}
	if l.Parent != "" {
		if err := tx.Select(&l.scopeKinds, idKindsSQL, pq.Array(l.Ancestors())); err != nil {
			return err
		}
	}
	if l.Accounts { // an account's name comes first
		l.scopeKinds = slices.Insert(l.scopeKinds, 0, kindString)
	}
	return nil
}
