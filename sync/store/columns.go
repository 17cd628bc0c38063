package store

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/apimirror/apimirror/schema"
	"github.com/apimirror/apimirror/schema/pg"
	"github.com/apimirror/apimirror/sync/jobs"
)

const (
	// pagesPerFill keeps each batch, and so each wait of a hint, to some tens of milliseconds.
	pagesPerFill = 256
	// refusalPause keeps a stream of new fields from making readers queue again and again.
	refusalPause = 2 * time.Second
)

// Columns keeps one table's columns in line with its records and pins.
type Columns struct {
	table        *Table
	lastRefusal  atomic.Int64 // when a reader last kept DDL out, in Unix milliseconds
	waitingSince time.Time    // when Reshape began to fail. Only the holder of the columns job uses it.
}

// learn records new fields and kinds of value. If no reader is in the way it adds their columns at once, so that the rows
// that brought them need no second write. Otherwise the columns job does it later.
func (c *Columns) learn(ctx context.Context, news *schema.News) error {
	defer c.table.store.Jobs.Requested.Ring()
	return c.table.do(ctx, c.table.exclusive()+pg.ShortLocks, func(x *txn) error {
		if x.HasLearned(news) { // from a batch that ran beside this one
			return nil
		}
		layout, fresh, err := x.Learn(x.Tx, news)
		if err == nil && news.AboutIDs() {
			err = x.retypeDescendants()
		}
		if err != nil || !layout.Unfinished() {
			return err
		}
		if time.Since(time.UnixMilli(c.lastRefusal.Load())) > refusalPause {
			layout, err = x.tryDDL(layout, func() (*schema.Layout, error) { return layout.RetypeIDs(x.Tx) })
			if err == nil {
				layout, err = x.tryDDL(layout, func() (*schema.Layout, error) { return layout.Reshape(x.Tx, layout.Relations(), fresh) })
			}
		}
		if err != nil || !layout.Unfinished() {
			return err
		}
		return jobs.RequestIn(x.Tx, jobs.Job{Resource: x.Name, Kind: jobs.Columns})
	})
}

// tryDDL returns the layout as it was if the change fails. The columns job meets the same failure and reports it.
func (x *txn) tryDDL(before *schema.Layout, change func() (*schema.Layout, error)) (*schema.Layout, error) {
	if err := x.run("savepoint ddl"); err != nil {
		return nil, err
	}
	after, err := change()
	if err == nil {
		return after, nil
	}
	if pg.Code(err) == pg.LockNotAvailable {
		x.table.Columns.lastRefusal.Store(time.Now().UnixMilli())
	}
	return before, x.run("rollback to ddl")
}

// Reshape brings the columns in line with the fields and pins, from _raw alone. It returns ErrLater if a reader is in the way.
func (c *Columns) Reshape(ctx context.Context) error {
	err := c.reshape(ctx)
	if noteErr := c.noteBlocked(ctx, err); err == nil {
		return noteErr
	}
	return err
}

func (c *Columns) reshape(ctx context.Context) error {
	var layout *schema.Layout
	err := c.table.do(ctx, "", func(x *txn) error {
		layout = x.Layout
		return nil
	})
	if err != nil || !layout.Unfinished() {
		return err
	}
	idErr := c.alter(ctx, layout, func(x *txn) error {
		_, err := x.RetypeIDs(x.Tx)
		return err
	})
	// A wide table has room for only some new columns beside the old ones.
	for more := true; more; {
		if more, err = c.round(ctx, layout); err != nil {
			return err
		}
	}
	return errors.Join(idErr, c.table.doLong(ctx, c.table.exclusive(), (*txn).recountMisfits))
}

// round adds the columns that are missing, fills them and swaps them in. It reports whether another round may find more.
func (c *Columns) round(ctx context.Context, layout *schema.Layout) (more bool, err error) {
	err = c.alter(ctx, layout, func(x *txn) (err error) {
		layout, err = x.Reshape(x.Tx, x.Relations(), nil)
		return err
	})
	if err != nil {
		return false, err
	}
	var full []string
	for _, r := range layout.Relations() {
		if len(r.Filling()) == 0 {
			continue
		}
		if err := c.fill(ctx, r); err != nil {
			return false, err
		}
		for _, column := range r.Filling() {
			full = append(full, column.Name)
		}
	}
	if len(full) == 0 {
		return false, nil
	}
	return c.swap(ctx, layout, full)
}

// alter runs DDL. The first lock holds up nobody, and waits long enough for autovacuum to give way.
func (c *Columns) alter(ctx context.Context, layout *schema.Layout, work func(*txn) error) error {
	calm := pg.Mode("set local lock_timeout = '3s'; lock table " + strings.Join(layout.Tables(), ", ") + " in share update exclusive mode;")
	err := c.table.doLong(ctx, calm+c.table.exclusive()+pg.ShortLocks, work)
	if code := pg.Code(err); code == pg.LockNotAvailable || code == pg.Deadlock {
		return fmt.Errorf("%w: a query keeps %s from getting its new columns", jobs.ErrLater, c.table.Resource.Name)
	}
	return err
}

// fill passes over a table until a pass finds nothing to do: a VACUUM FULL or an edit by hand can move a row behind it.
func (c *Columns) fill(ctx context.Context, relation *schema.Relation) error {
	for filled := int64(1); filled > 0; {
		var pages int64
		if err := c.table.db.Get(ctx, "", &pages, "select pg_relation_size($1::regclass) / current_setting('block_size')::int", relation.Table); err != nil {
			return err
		}
		filled = 0
		for page := int64(0); page < pages; page += pagesPerFill {
			err := c.table.doLong(ctx, c.table.exclusive()+pg.Volatile, func(x *txn) error {
				for _, r := range x.Relations() {
					if r.Name == relation.Name {
						n, err := x.Fill(x.Tx, r, page, page+pagesPerFill)
						filled += n
						return err
					}
				}
				return nil
			})
			if err != nil {
				return fmt.Errorf("fill the new columns of %s: %w", relation.Name, err)
			}
		}
	}
	return nil
}

func (c *Columns) swap(ctx context.Context, layout *schema.Layout, full []string) (unfinished bool, err error) {
	var changes []schema.Change
	err = c.alter(ctx, layout, func(x *txn) (err error) {
		if layout, changes, err = x.Swap(x.Tx, full); err != nil {
			return err
		}
		if err := x.adopt(layout); err != nil {
			return err
		}
		if err := x.announce(changes); err != nil {
			return err
		}
		return x.noteLeftovers()
	})
	if err != nil {
		return false, err
	}
	for _, change := range changes {
		c.table.store.Log.Warn(describe(change), "resource", c.table.Resource.Name)
	}
	return layout.Unfinished(), nil
}

func (x *txn) recountMisfits() error {
	if err := x.run("delete from misfits where resource = $1", x.Name); err != nil || len(x.Pins) == 0 {
		return err
	}
	return x.noteMisfits(x.Main.Table + " t")
}
