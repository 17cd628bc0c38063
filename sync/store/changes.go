package store

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/apimirror/apimirror/api"
	"github.com/apimirror/apimirror/schema/pg"
	"github.com/apimirror/apimirror/sync/rules"
)

// countSQL adds to the rows of the resource and of its streams, and to the changes of this hour. Every transaction reads
// the resource's row, so that gets a new version only when it has to. It is locked first.
const countSQL = `
	with resource as (
		update resources set rows = rows + $2, confirmed_at = greatest(confirmed_at, $3)
		where name = $1 and ($2 <> 0 or $3::timestamptz is not null) returning 1
	), streams as (
		insert into streams as s (resource, scope, account, fresh_at, rows)
		select $1, scope, %s, now(), added from unnest($5::text[], $6::bigint[]) u (scope, added)
		where (select count(*) from resource) >= 0
		on conflict (resource, scope) do update set rows = s.rows + excluded.rows
	)
	insert into changes select $1, date_trunc('hour', now()), source, count(*) from unnest($4::text[]) source group by 3 order by 3
	on conflict (resource, hour, source) do update set n = changes.n + excluded.n`

// count keeps the number of rows, and of changes by what found them.
func (x *txn) count(p *plan, origin Origin) error {
	var (
		rows    int64
		byScope = map[api.Scope]int64{}
		sources []string
	)
	for _, changes := range [][]rules.Decision{p.writes, p.removals} {
		for _, d := range changes {
			if added := rowsAdded(d); added != 0 {
				scope, _ := api.SplitKey(d.Key, x.depth)
				byScope[scope] += added
				rows += added
			}
			changesARow := d.Write || d.Row != nil
			if source := sourceOf(d.Facts, origin); changesARow && source != rules.Load {
				sources = append(sources, string(source))
			}
		}
	}
	confirmed := p.confirmedAt()
	if len(byScope) == 0 && confirmed.IsZero() && len(sources) == 0 {
		return nil
	}
	scopes := slices.Sorted(maps.Keys(byScope)) // one lock order for all
	return x.run(fmt.Sprintf(countSQL, x.AccountIn("scope")), x.Name, rows, pg.At(confirmed), pg.Strings(sources),
		pg.Texts(scopes, func(s api.Scope) string { return string(s) }),
		pg.Integers(scopes, func(s api.Scope) int64 { return byScope[s] }))
}

func rowsAdded(d rules.Decision) int64 {
	switch {
	case d.Write && d.Row == nil:
		return 1
	case d.Remove && d.Row != nil:
		return -1
	default:
		return 0
	}
}

// confirmedAt is when the last read began that found a marked row right, or zero.
func (p *plan) confirmedAt() (last time.Time) {
	for _, d := range p.clears {
		if d.Storable() && !d.Write {
			last = api.Later(last, d.BeganAt)
		}
	}
	return last
}

// sourceOf credits whatever knew of the change first.
func sourceOf(f *rules.Facts, origin Origin) rules.Source {
	if f.Mark != nil {
		return f.Mark.Source
	}
	return origin.Source
}
