package inbox

import (
	"context"
	"time"

	"github.com/apimirror/apimirror/api"
	"github.com/apimirror/apimirror/sync/jobs"
)

// HasSpooled reports whether this process has taken deliveries that are not marks yet.
func (in *Inbox) HasSpooled() bool { return in.spooledAt.Load() != 0 }

// UnspoolIfDue calls Unspool when a flood has ended or gone on for a while, and now and then for what a dead process has
// left. It reports whether this process has more waiting.
func (in *Inbox) UnspoolIfDue(ctx context.Context) (waiting bool, err error) {
	waiting = in.HasSpooled()
	switch {
	case waiting && in.Flooded() && since(&in.spooledAt) < maxSpoolAge:
		return true, nil
	case waiting || since(&in.checkedAt) > jobs.BeatInterval:
		return false, in.Unspool(ctx)
	}
	return false, nil
}

// unspoolSQL takes batches until they hold $1 events, gives those to receive(), and counts them. The order of ids is the
// lock order of every caller. In a FROM clause, unnest would build nine tables for each batch.
const unspoolSQL = `
	with locked as (select ctid, cardinality(ids) as n from spool limit $1 for update skip locked),
	taken as (delete from spool where ctid = any(array(
		select ctid from (select ctid, sum(n) over (rows unbounded preceding) - n as before from locked) l where before < $1)) returning *)
	select (select coalesce(sum(cardinality(ids)), 0) from taken) from (
		select receive(array_agg(id), array_agg(type), array_agg(resource), array_agg(key), array_agg(address),
			array_agg(at), array_agg(expect), array_agg(guess), array_agg(deleted), 'webhook')
		from (
			select unnest(ids) collate "C" as id, unnest(types) as type, unnest(resources) as resource, unnest(keys) as key,
				unnest(addresses) as address, unnest(times) as at, unnest(expects) as expect, unnest(guesses) as guess,
				unnest(deletes) as deleted
			from taken order by id) e
		offset 0) received`

// Unspool turns the spooled deliveries into events and marks.
func (in *Inbox) Unspool(ctx context.Context) error {
	const limit = 30_000 // events, so that one statement stays quick however much has piled up
	in.spooledAt.Store(0)
	for {
		var events int
		err := in.db.Get(ctx, "set local work_mem = '32MB';", &events, unspoolSQL, limit)
		if err != nil {
			return err
		}
		if events < limit {
			in.checkedAt.Store(time.Now().UnixMicro())
			return nil
		}
	}
}

func (in *Inbox) spool(events []api.Event) error {
	in.lastAt.Store(time.Now().UnixMicro())
	err := in.toSpool.Exec(in.hintParams(events)...)
	if in.spooledAt.CompareAndSwap(0, time.Now().UnixMicro()) {
		in.marked.Ring()
	}
	return err
}
