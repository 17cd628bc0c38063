package action

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/lib/pq"

	"github.com/apimirror/apimirror/schema"
	"github.com/apimirror/apimirror/sync/store"
)

// verdict is what the condition says about one queued change.
type verdict struct {
	Seq         int64
	Key         string
	Before, Now bool
}

// judge keeps the queued changes that call for a call. It reports whether it found any to judge.
func (r *runner) judge(ctx context.Context) (bool, error) {
	var seqs []int64
	err := r.db.Select(ctx, schema.Lookups, &seqs, "select seq from calls where name = $1 and not judged and due_at <= now() order by due_at, seq limit 500", r.Name)
	if err != nil || len(seqs) == 0 {
		return false, err
	}
	// A condition that is wrong for every row leaves them all waiting, to be judged once it is mended.
	if err := compile(ctx, r.table, r.Condition); err != nil {
		return false, err
	}
	return true, r.isolate(ctx, seqs, func(seqs []int64) error {
		var verdicts []verdict
		err := inspect(ctx, r.table, func(tx schema.Tx, l *schema.Layout) error {
			return blame(tx.Select(&verdicts, fmt.Sprintf("select seq, key, %s as before, %s as now from %s _c where seq = any($1) order by seq",
				conditionSQL(l, r.Condition, "_c.key", "_c.old_raw", "_c.old_stamp"), conditionSQL(l, r.Condition, "_c.key", "_c.raw", "_c.stamp"),
				r.db.Private("calls")), pq.Array(seqs)))
		})
		if _, broken := errors.AsType[ConditionError](err); broken && len(seqs) == 1 && r.Trigger != store.OnDelete {
			verdicts, err = r.judgeNewVersion(ctx, seqs[0])
		}
		if err != nil {
			return err
		}
		return r.record(ctx, verdicts)
	})
}

// judgeNewVersion is for a change whose earlier version breaks the condition, and so did not satisfy it.
func (r *runner) judgeNewVersion(ctx context.Context, seq int64) (verdicts []verdict, err error) {
	err = inspect(ctx, r.table, func(tx schema.Tx, l *schema.Layout) error {
		return blame(tx.Select(&verdicts, fmt.Sprintf("select seq, key, false as before, %s as now from %s _c where seq = $1",
			conditionSQL(l, r.Condition, "_c.key", "_c.raw", "_c.stamp"), r.db.Private("calls")), seq))
	})
	return verdicts, err
}

// isolate finds the calls on which the condition fails, and fails only those.
func (r *runner) isolate(ctx context.Context, seqs []int64, work func([]int64) error) error {
	err := work(seqs)
	if _, broken := errors.AsType[ConditionError](err); !broken {
		return err
	}
	if half := len(seqs) / 2; half > 0 {
		return errors.Join(r.isolate(ctx, seqs[:half], work), r.isolate(ctx, seqs[half:], work))
	}
	return r.conclude(ctx, []outcome{{seq: seqs[0], problem: err.Error(), failed: true, retryIn: time.Hour}})
}

func (r *runner) record(ctx context.Context, verdicts []verdict) error {
	var kept, dropped []int64
	for _, v := range verdicts {
		fires := v.Now
		switch r.Trigger {
		case store.OnMatch:
			fires = v.Now && !v.Before
		case store.OnDelete:
			fires = v.Before
		}
		if fires {
			kept = append(kept, v.Seq)
		} else {
			dropped = append(dropped, v.Seq)
		}
	}
	return r.db.Do(ctx, schema.Lookups+schema.Volatile, func(tx schema.Tx) error {
		err := schema.Run(tx, `
			with dropped as (delete from calls where seq = any($2))
			update calls set judged = true, status = 'pending', attempts = 0, error = '', failed_at = null,
				raw = coalesce(raw, old_raw), stamp = case when raw is null then old_stamp else stamp end, old_raw = null
			where seq = any($1)`, pq.Array(kept), pq.Array(dropped))
		if err != nil {
			return err
		}
		// A call that is still waiting would announce a spell that is over. A later change also settles one that the condition failed on.
		return schema.Run(tx, `
			update calls set `+finish("'cancelled'")+` where seq = any(array(
				select c.seq from unnest($2::text[], $3::bigint[], $4::bigint[]) u (key, seq, ended), lateral (
					select seq from calls where name = $1 and key = u.key collate "C" and seq < u.seq and due_at is not null
						and (u.ended = 1 or not judged and attempts > 0) offset 0) c))`,
			r.Name, schema.Texts(verdicts, func(v verdict) string { return v.Key }), schema.Integers(verdicts, func(v verdict) int64 { return v.Seq }),
			schema.Integers(verdicts, func(v verdict) int64 {
				if r.Trigger == store.OnMatch && !v.Now {
					return 1
				}
				return 0
			}))
	})
}

// finish ends a call, and drops its copy of the record.
func finish(status string) string {
	return "status = " + status + ", due_at = null, finished_at = now(), raw = null, old_raw = null"
}
