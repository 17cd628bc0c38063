package schema

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/lib/pq"

	"github.com/apimirror/apimirror/api"
	"github.com/apimirror/apimirror/schema/pg"
)

// Define stores a resource's spec and creates the tables that it lacks, under the resource's lock. It returns the tables
// that it created. It changes no column that exists, so no reader can hold it up: that is left to Reshape.
func Define(tx pg.Tx, db *pg.DB, spec, before Spec) (*Layout, []string, error) {
	text, err := json.Marshal(spec)
	if err != nil {
		return nil, nil, err
	}
	err = pg.Run(tx, `insert into resources (name, spec) values ($1, $2) on conflict (name) do update set spec = excluded.spec`, spec.Name, string(text))
	if err != nil {
		return nil, nil, err
	}
	l, err := Load(tx, db, spec.Name)
	if err != nil {
		return nil, nil, err
	}
	if err := l.noteColumnNumbers(tx); err != nil {
		return nil, nil, err
	}
	if err := l.forget(tx, before); err != nil {
		return nil, nil, err
	}
	created, err := l.createTables(tx, before)
	if err != nil {
		return nil, nil, err
	}
	if spec.HasKeyOf(before) || before.Name == "" { // otherwise Rekey follows
		if err := l.completeKeys(tx); err != nil {
			return nil, nil, err
		}
	}
	l, _, err = l.Learn(tx, l.newsFromPins())
	return l, created, err
}

// Tend does what is left of Define for a layout that is Sound, and whose spec stays.
func (l *Layout) Tend(tx pg.Tx) error {
	if err := l.noteColumnNumbers(tx); err != nil {
		return err
	}
	return l.completeKeys(tx)
}

// newsFromPins is what the spec calls for, whatever the records have.
func (l *Layout) newsFromPins() *News {
	news := &News{}
	for _, pin := range l.Pins {
		if f := l.pinned(pin); l.needsColumn(f) {
			news.fields = append(news.fields, &f)
		}
	}
	if l.Seen() && l.pinsIDAsText() {
		news.ids = kindString
	}
	return news
}

// forget drops the child tables and the fields that the spec has given up. Reshape drops the fields' columns.
func (l *Layout) forget(tx pg.Tx, before Spec) error {
	for _, path := range before.Children {
		if !slices.Contains(l.Children, path) {
			if err := l.dropChild(tx, path); err != nil {
				return err
			}
		}
	}
	for _, p := range l.parts {
		for _, f := range p.fields {
			excluded := slices.ContainsFunc(l.Exclude, func(path string) bool {
				return slices.Equal(api.SplitPath(path), slices.Concat(p.array, f.Path))
			})
			if f.pin == "" && (excluded || f.onlyByPin()) {
				if err := pg.Run(tx, "delete from fields where resource = $1 and part = $2 and label = $3", l.Name, f.Part, f.Label); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (l *Layout) dropChild(tx pg.Tx, path string) error {
	err := pg.Run(tx, string(pg.ShortLocks)+"drop table if exists "+l.db.Table(l.ChildName(path))+"; set local lock_timeout = 0")
	if pg.Code(err) == dependentObjects {
		return SetupError(fmt.Sprintf("a view depends on %s: drop it, or keep %q in resources.%s.children", l.ChildName(path), path, l.Name))
	}
	if err != nil {
		return err
	}
	return pg.Run(tx, "delete from fields where resource = $1 and part = $2", l.Name, path)
}

// tableDefinitions gives, by name, what each table has before it gets typed columns.
func (l *Layout) tableDefinitions() map[string]string {
	definitions := map[string]string{}
	define := func(r *Relation, columns string) {
		key := l.keyDefinitions(r)
		if r.Array == nil { // id comes first, for whoever selects *
			last := len(key) - 1
			key = slices.Concat(key[last:], key[:last])
		}
		definitions[r.Name] = strings.Join(append(key, columns, l.primaryKey(r)), ", ")
	}
	define(l.Main, "updated_at timestamptz, _raw jsonb not null, "+syncedAtDefinition+", "+sealDefinition)
	define(&Relation{Name: l.HistoryName()}, "updated_at timestamptz, _valid_from timestamptz not null, _valid_to timestamptz, _raw jsonb not null")
	for _, r := range l.Arrays {
		define(r, "_position int, _raw jsonb not null")
	}
	return definitions
}

// createTableSQL also forgets the columns of a table that was dropped. A record and its columns often pass 2 KB together,
// where PostgreSQL would start to compress each row. Statistics of whole records are slow to gather, and help no query.
const createTableSQL = `
	create table %[1]s (%[2]s) with (toast_tuple_target = 8160);
	alter table %[1]s alter column _raw set statistics 0;
	delete from columns where relation = %[3]s`

func (l *Layout) createTables(tx pg.Tx, before Spec) (created []string, err error) {
	definitions := l.tableDefinitions()
	for _, name := range l.TableNames() {
		exists, err := tableExists(tx, l.db.Table(name))
		if err != nil {
			return nil, err
		}
		isKeptHistory := l.Past != nil && name == l.Past.Name
		ours := isKeptHistory || slices.Contains(before.TableNames(), name)
		if exists && !ours {
			return nil, errNameTaken(l.db, name)
		}
		if exists {
			continue
		}
		if err := pg.Run(tx, fmt.Sprintf(createTableSQL, l.db.Table(name), definitions[name], pq.QuoteLiteral(name))); err != nil {
			return nil, err
		}
		created = append(created, name)
	}
	return created, nil
}

func idDefinition(t Type) string {
	if t == Numeric {
		return string(Numeric)
	}
	return `text collate "C"`
}
