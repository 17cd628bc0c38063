package store

import (
	"cmp"
	"slices"
	"time"

	"github.com/apimirror/apimirror/api"
	"github.com/apimirror/apimirror/schema"
	"github.com/apimirror/apimirror/schema/pg"
	"github.com/apimirror/apimirror/sync/jobs"
	"github.com/apimirror/apimirror/sync/rules"
)

// smallStream is the most rows for which a parent's change has its nested list read whole, which also finds deletes.
const smallStream = 300

// wantNestedSQL makes the streams that are new, and asks for a read of each.
var wantNestedSQL = `
	with changed as (
		select resource collate "C", scope collate "C", account, source, priority, removed = 1 as removed, again_at
		from unnest($1::text[]) resource, unnest($2::text[], $3::text[], $4::text[], $5::bigint[], $6::bigint[], $7::timestamptz[])
			u (scope, account, source, priority, removed, again_at)
	), born as (
		insert into streams (resource, scope, account, fresh_at)
		select resource, scope, account, now() - $8 * interval '1 ms' from changed c
		where not removed and not exists (select from streams where resource = c.resource and scope = c.scope offset 0)
		order by 1, 2 on conflict do nothing
	)` + wantSQL(`
		select c.*, true as thorough, now() as due_at,
			case when removed or s.swept_at is null or s.rows <= $9 then 'sweep' else 'poll' end as kind
		from changed c left join lateral (select * from streams where resource = c.resource and scope = c.scope offset 0) s on true`)

// wantNested has the streams read that lie under the rows which a batch has written or removed. They are read once more
// an overlap later, since what made the parent change may not show in them yet.
func (x *txn) wantNested(p *plan, origin Origin) error {
	if len(x.nested) == 0 {
		return nil
	}
	changes := slices.Concat(p.writes, p.removals)
	if len(changes) == 0 {
		return nil
	}
	p.wanted = true
	r := x.rules(origin)
	below := func(d rules.Decision) api.Scope {
		scope, id := api.SplitKey(d.Key, x.depth)
		return scope.Below(id)
	}
	againAt := func(d rules.Decision) time.Time {
		changedAt := api.Earlier(d.Stamp.Add(-r.Ahead), r.Now)
		return pg.TimeIf(d.Write && r.IsVersion(d.Stamp), changedAt.Add(r.Overlap))
	}
	return x.run(wantNestedSQL, pg.Strings(x.nested),
		pg.Texts(changes, func(d rules.Decision) string { return string(below(d)) }),
		pg.Texts(changes, func(d rules.Decision) string { return x.accountOf(d.Key) }),
		pg.Texts(changes, func(d rules.Decision) string { return string(sourceOf(d.Facts, origin)) }),
		pg.Integers(changes, func(d rules.Decision) int64 { return int64(priorityBelow(d, origin)) }),
		pg.Flags(changes, func(d rules.Decision) bool { return d.Remove }),
		pg.Times(changes, againAt),
		x.table.store.Overlap.Milliseconds(), smallStream)
}

func (d *definition) accountOf(key string) string {
	if !d.Accounts {
		return ""
	}
	account, _ := api.SplitKey(key, 1)
	return account.Parts()[0]
}

func priorityBelow(d rules.Decision, origin Origin) Priority {
	switch sourceOf(d.Facts, origin) {
	case rules.Webhook, rules.Feed:
		return ForHint
	case rules.Poll:
		return ForPoll
	default:
		return ForSweep
	}
}

// retypeDescendants has their key columns follow ids that have come in a new form.
func (x *txn) retypeDescendants() error {
	names, err := schema.Descendants(x.Tx, x.Name)
	for _, name := range names {
		err = cmp.Or(err, jobs.RequestIn(x.Tx, jobs.Job{Resource: name, Kind: jobs.Columns}))
	}
	return err
}
