package store

import (
	"context"
	"slices"

	"github.com/apimirror/apimirror/schema"
	"github.com/apimirror/apimirror/schema/pg"
	"github.com/apimirror/apimirror/sync/rules"
)

// Mismatch is a read that its row does not equal.
type Mismatch struct {
	*rules.Facts
	Fields []string // of the record, or else the columns and child tables that differ from it
}

// Compared is how a batch of reads stands against the table.
type Compared struct {
	Keys       pg.Array
	Mismatches []Mismatch
	Rules      rules.Rules
}

// Compare holds reads against their rows, and hands the result on within the same transaction. It trusts no digest, and
// writes nothing itself.
func (t *Table) Compare(ctx context.Context, reads []rules.Read, then func(pg.Tx, Compared) error) error {
	if len(reads) == 0 {
		return nil
	}
	reads = t.winners(reads, 0)
	err := t.do(ctx, pg.Lookups+pg.Volatile+t.shared(), func(x *txn) error {
		facts, _ := x.prepare(reads)
		batch := make([]*rules.Facts, len(facts))
		paths := x.identifyingPaths()
		for i := range facts {
			batch[i] = &facts[i]
			if facts[i].Storable() {
				facts[i].Problem = ambiguity(facts[i].JSON, paths)
			}
		}
		mismatches, err := x.mismatches(batch)
		if err != nil {
			return err
		}
		return then(x.Tx, Compared{Keys: keysOf(batch), Mismatches: mismatches, Rules: x.rules(Origin{})})
	})
	if isContentError(pg.Code(err)) {
		return t.isolate(ctx, reads, err, func(part []rules.Read) error { return t.Compare(ctx, part, then) })
	}
	return err
}

func (x *txn) mismatches(batch []*rules.Facts) (mismatches []Mismatch, err error) {
	if err := x.completeGets(batch); err != nil {
		return nil, err
	}
	differing := map[*rules.Facts][]string{} // of the records that have a row
	storable := slices.DeleteFunc(slices.Clone(batch), func(f *rules.Facts) bool { return !f.Storable() })
	err = x.compareContent(storable, func(f *rules.Facts, fields, columns []string) {
		differing[f] = columns
		if len(fields) > 0 {
			differing[f] = fields
		}
	})
	wrong := slices.DeleteFunc(slices.Clone(batch), func(f *rules.Facts) bool {
		fields, hasRow := differing[f]
		return hasRow && len(fields) == 0
	})
	if err != nil || len(wrong) == 0 {
		return nil, err
	}
	if err := x.lookUpMarks(wrong); err != nil {
		return nil, err
	}
	if err := x.lookUpRows(wrong); err != nil {
		return nil, err
	}
	if err := x.lookUpTombstones(wrong); err != nil {
		return nil, err
	}
	for _, f := range wrong {
		mismatches = append(mismatches, Mismatch{f, differing[f]})
	}
	return mismatches, nil
}

// Scan runs work whose time grows with the table, with its present layout. The work may write only tables of its own.
func (t *Table) Scan(ctx context.Context, mode pg.Mode, work func(pg.Tx, *schema.Layout) error) error {
	return t.doLong(ctx, mode, func(x *txn) error { return work(x.Tx, x.Layout) })
}
