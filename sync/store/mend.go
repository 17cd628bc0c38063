package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/apimirror/apimirror/schema"
	"github.com/apimirror/apimirror/schema/pg"
	"github.com/apimirror/apimirror/sync/finding"
)

const refillFinding = "refilling"

// suspectsSQL lists the resources that have an old column in use, or a table in another file than when it was last seen.
const suspectsSQL = `
	select name, moved from resources, lateral (select exists (
		select from jsonb_each_text(storage) s left join pg_class c on c.oid = to_regclass(s.key)
		where s.value is distinct from c.relfilenode::text) as moved) m
	where active and (moved or name in (select resource from findings where kind = $1))`

// Watch notices what was done to the tables by hand. It costs two queries while all is well.
func (s *Store) Watch(ctx context.Context) error {
	var suspects []struct {
		Name  string
		Moved bool
	}
	err := s.DB.Select(ctx, pg.ReadOnly, &suspects, suspectsSQL, oldColumnFinding)
	failures := []error{err, schema.Compact(ctx, s.DB)}
	for _, suspect := range suspects {
		switch t := s.tables[suspect.Name]; {
		case t == nil:
		case suspect.Moved: // its whole schema may be gone
			failures = append(failures, s.restoreViews(ctx), t.Mend(ctx))
		default:
			failures = append(failures, forLater(t.do(ctx, pg.ShortLocks, (*txn).noteLeftovers)))
		}
	}
	return errors.Join(failures...)
}

// forLater passes over what a locked table or another definition has put off: the next look meets it again.
func forLater(err error) error {
	if pg.Code(err) == pg.LockNotAvailable || errors.Is(err, ErrBehind) {
		return nil
	}
	return err
}

// Mend makes the tables that were dropped again, and has those that were truncated refilled.
func (t *Table) Mend(ctx context.Context) error {
	defer t.store.Jobs.Requested.Ring()
	err := t.doLong(ctx, t.exclusive(), func(x *txn) error {
		sound, err := x.Sound(x.Tx)
		switch {
		case err != nil:
			return err
		case sound: // as at nearly every start
			return x.Tend(x.Tx)
		default:
			return t.Follow(x.Tx, x.Spec, x.Spec)
		}
	})
	if err != nil {
		return forLater(err)
	}
	return forLater(t.doLong(ctx, t.exclusive()+pg.ShortLocks, func(x *txn) error {
		moved, err := x.NoteStorage(x.Tx)
		if err == nil && moved {
			err = x.replaceLosses()
		}
		if err != nil {
			return err
		}
		return x.noteLeftovers()
	}))
}

// replaceLosses looks at what the tables hold, since VACUUM FULL and a restore give them new files too.
func (x *txn) replaceLosses() error {
	var lost bool
	if err := x.Get(&lost, "select rows > (select count(*) from "+x.Main.Table+") from resources where name = $1", x.Name); err != nil {
		return err
	}
	if lost {
		if err := x.refill(); err != nil {
			return err
		}
	}
	incomplete := "false"
	for _, r := range x.Arrays {
		owns := "c." + x.OwnerColumn() + " = " + x.Owner(x.Key("t"))
		if err := x.changeRows(fmt.Sprintf("delete from %s c where not exists (select from %s t where %s)", r.Table, x.Main.Table, owns)); err != nil {
			return err
		}
		incomplete += fmt.Sprintf(" or (select count(*) from %s c where %s) < (select count(*) from %s)", r.Table, owns, r.Elements("t._raw"))
	}
	if x.History {
		incomplete += fmt.Sprintf(" or not exists (select from %s h where %s)", x.Past.Table, x.Is("h", x.Key("t")))
	}
	return x.deriveWhere(incomplete)
}

// refill starts the first load over. Until it ends, the resource has no freshness.
func (x *txn) refill() error {
	x.table.store.Log.Warn("the table was truncated or dropped, and is loaded again", "resource", x.Name)
	err := x.run("update resources set rows = (select count(*) from "+x.Main.Table+"), loaded_at = null, audited_at = null where name = $1", x.Name)
	if err != nil {
		return err
	}
	_, err = finding.Note(x.Tx, finding.Finding{
		Resource: x.Name, Kind: refillFinding, Problem: true,
		Text: "the table " + x.Name + " was truncated or dropped, and lacks rows until it is loaded again",
		Fix:  "wait for the daemon, or run `apimirror sync`",
	})
	if err != nil {
		return err
	}
	return errors.Join(x.NoteReset(x.Tx), x.forgetStreams(), x.table.SweepAnew(x.Tx))
}

// endRefill closes the history of the records that a load did not bring back.
func (x *txn) endRefill() error {
	if err := x.closeRowlessHistory(); err != nil {
		return err
	}
	return finding.Clear(x.Tx, x.Name, refillFinding)
}
