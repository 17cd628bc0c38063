package schema

import (
	"context"
	"errors"
	"fmt"

	"github.com/apimirror/apimirror/schema/pg"
)

// RestoreViews makes the analysts' schema and the mirror's own views again, if someone has dropped them. It returns their names.
func RestoreViews(ctx context.Context, db *pg.DB) (lost []string, err error) {
	err = db.Do(ctx, pg.ReadOnly, func(tx pg.Tx) error {
		lost, err = lostViews(tx, db)
		return err
	})
	if err != nil || len(lost) == 0 {
		return nil, err
	}
	err = db.DoLong(ctx, db.Lock("migrate"), func(tx pg.Tx) error {
		if err := createSchema(ctx, db, db.Schema); err != nil {
			return fmt.Errorf("the schema %s was dropped by hand, and could not be made again: create it, with apimirror's role as its owner: %w", db.Schema, err)
		}
		return createLostViews(tx, db)
	})
	if err != nil {
		return nil, err
	}
	return lost, nil
}

// RestoreColumns adds the own columns that were dropped by hand where that is safe, and returns their tables. Any other
// such column is a SetupError. It looks at one resource, or with "" at all.
func RestoreColumns(ctx context.Context, db *pg.DB, resource string) (restored []string, err error) {
	var tables []ownTable
	err = db.Do(ctx, oneSnapshot, func(tx pg.Tx) error {
		tables, err = damagedTables(tx, db)
		return err
	})
	failures := []error{err}
	for _, t := range tables {
		if t.dropped || resource != "" && t.resource != resource {
			continue
		}
		err := t.lastingLoss(db)
		if err == nil { // readers queue behind DDL that waits
			err = db.Do(ctx, "set local lock_timeout = '3s';", func(tx pg.Tx) error { return t.addLost(tx, db) })
		}
		if err == nil {
			restored = append(restored, t.name)
		}
		failures = append(failures, err)
	}
	return restored, errors.Join(failures...)
}

// CheckComplete is for the commands that only read. It names what was dropped by hand, and the remedy.
func CheckComplete(ctx context.Context, db *pg.DB) error {
	return db.Do(ctx, oneSnapshot, func(tx pg.Tx) error {
		tables, err := damagedTables(tx, db)
		if err != nil {
			return err
		}
		for _, t := range tables {
			if err := t.lastingLoss(db); err != nil {
				return err
			}
		}
		views, err := lostViews(tx, db)
		switch {
		case err != nil:
			return err
		case len(views) > 0:
			return errDropped(fmt.Sprintf("the view %s.%s, or its schema,", db.Schema, views[0]))
		case len(tables) == 0:
			return nil
		case tables[0].dropped:
			return errDropped(fmt.Sprintf("the table %s.%s", db.Schema, tables[0].name))
		default:
			return errDropped(fmt.Sprintf("the column %s of %s.%s", tables[0].lost[0], db.Schema, tables[0].name))
		}
	})
}

func errDropped(what string) error {
	return fmt.Errorf("%s was dropped by hand: run `apimirror sync`, or restart the daemon, to make it again", what)
}
