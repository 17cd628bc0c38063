package store

import (
	"slices"

	"github.com/apimirror/apimirror/schema"
	"github.com/apimirror/apimirror/schema/pg"
	"github.com/apimirror/apimirror/sync/jobs"
)

// LockTables keeps the writers of some resources out until a transaction ends. It passes over "".
func (s *Store) LockTables(tx pg.Tx, resources []string) error {
	for _, name := range slices.Compact(slices.Sorted(slices.Values(resources))) {
		if name == "" {
			continue
		}
		if err := pg.Run(tx, string(s.DB.Lock(lockName(name)))); err != nil {
			return err
		}
	}
	return nil
}

// Follow stores a spec with the same key as the one before it, and makes the tables and rows follow. The caller holds the
// table's lock. For a new resource, before is zero.
func (t *Table) Follow(tx pg.Tx, spec, before schema.Spec) error {
	layout, created, err := schema.Define(tx, t.db, spec, before)
	if err != nil {
		return err
	}
	x := &txn{Tx: tx, table: t}
	if err := x.adopt(layout); err != nil {
		return err
	}
	switch {
	case !slices.Contains(created, x.Name):
	case before.Name == "":
		_, err = x.NoteStorage(tx)
	default: // someone had dropped it
		err = x.refill()
	}
	if err != nil {
		return err
	}
	return x.follow(before, created)
}

// SweepAnew asks for a sweep, and gives up one that is under way: what it has read no longer counts.
func (t *Table) SweepAnew(tx pg.Tx) error {
	if err := pg.Run(tx, "delete from sweeps where resource = $1", t.Resource.Name); err != nil {
		return err
	}
	if err := forgetProgress(tx, t.Resource.Name, ""); err != nil {
		return err
	}
	return jobs.RequestIn(tx, jobs.Job{Resource: t.Resource.Name, Kind: jobs.Sweep})
}

func (x *txn) follow(before schema.Spec, created []string) error {
	if before.History && !x.History && x.Past != nil {
		err := x.changeRows("update " + x.Past.Table + " set _valid_to = greatest(now(), _valid_from + interval '1 microsecond') where _valid_to is null")
		if err != nil {
			return err
		}
	}
	historyBegins := x.History && !before.History
	if len(created) > 0 || HidesMore(x.Spec, before) || historyBegins {
		if err := x.rebuild(before, created); err != nil {
			return err
		}
	}
	// When what was hidden comes from the provider, that is no change of a record.
	if revealed := x.Reveals(before); len(revealed) > 0 {
		err := x.run("update resources set revealed = revealed || $2::text[], revealed_at = clock_timestamp() where name = $1", x.Name, pg.Strings(revealed))
		if err != nil {
			return err
		}
	}
	if x.Unfinished() {
		return jobs.RequestIn(x.Tx, jobs.Job{Resource: x.Name, Kind: jobs.Columns})
	}
	if slices.Equal(before.Pins, x.Pins) {
		return nil
	}
	return x.recountMisfits()
}

// HidesMore reports whether following a spec scrubs what is stored.
func HidesMore(spec, before schema.Spec) bool {
	return before.Name != "" && len(before.Reveals(spec)) > 0
}
