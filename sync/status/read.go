package status

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/apimirror/apimirror/api"
	"github.com/apimirror/apimirror/schema/pg"
	"github.com/apimirror/apimirror/sync/budget"
	"github.com/apimirror/apimirror/sync/finding"
	"github.com/apimirror/apimirror/sync/jobs"
)

// Read takes the status from the database.
func Read(ctx context.Context, db *pg.DB) (*Status, error) { return Query{}.Read(ctx, db) }

// Read takes the status of the query's accounts from the database.
func (q Query) Read(ctx context.Context, db *pg.DB) (s *Status, err error) {
	err = db.Do(ctx, pg.ReadOnly, func(tx pg.Tx) error {
		s, err = q.ReadIn(tx, db)
		return err
	})
	return s, err
}

// ReadIn is Read within a transaction of the caller's.
func (q Query) ReadIn(tx pg.Tx, db *pg.DB) (*Status, error) {
	// Empty lists, so that JSON has no null for them.
	s := &Status{Resources: []Resource{}, Actions: []Action{}, Problems: []Problem{}, Notices: []Problem{}, Failures: []Failure{}, Changes: []Change{}}
	if err := s.readFigures(tx, db, q.Account); err != nil {
		return nil, err
	}
	if err := s.readAccounts(tx, db, q); err != nil {
		return nil, err
	}
	if q.Account != "" {
		if err := s.narrow(tx, q.Account); err != nil {
			return nil, err
		}
	}
	if err := s.readFailures(tx, api.Owner{Account: api.Account{Name: q.Account}}.Scope()); err != nil {
		return nil, err
	}
	findings, err := finding.All(tx)
	if err != nil {
		return nil, err
	}
	s.diagnose(findings)
	return s, nil
}

const resourcesSQL = `
	select s.resource, s.rows, s.fresh_as_of, s.dirty, s.failed, s.held, s.loaded_at, s.audited_at, s.sweep_read, s.misfits,
		s.fields_without_column, s.error, coalesce(sweep.total, 0) as sweep_total, sweep.began as sweep_began,
		(select count(*) from erring where resource = r.name and error <> '') as erring,
		(select count(*) from marks where resource = r.name and held = 'older' and s.held > 0) as held_older,
		(select count(*) from hidden_marks join marks using (resource, key) where resource = r.name and held = 'deletes' and s.held > 0) as hidden,
		tasks.failed_tasks, tasks.failed_lists,
		coalesce(case when s.loaded_at is not null then f.at_best + r.stale_after < now() end, false) as stale,
		coalesce(extract(epoch from r.stale_after), 0) as stale_after,
		exists (select from jobs where resource in (r.name, '') and rejected and error <> '') as rejected,
		exists (select from jobs where resource in (r.name, '') and failures >= 6 and error <> '') as stuck,
		exists (select from jobs where resource = r.name and kind = 'sweep' and holder in (select id from living)) as sweeping,
		array(select path from unmatched where resource = r.name) as unmatched,
		array(select distinct pin from misfits where resource = r.name) as broken_pins
	from %s s join resources r on r.name = s.resource collate "C"
	join freshness f on f.resource = r.name
	left join sweeps sweep on sweep.resource = r.name
	cross join lateral (
		select count(*) as failed_tasks, count(distinct scope) filter (
			where account not in (select name from accounts where paused union all select account from troubled_accounts)) as failed_lists
		from tasks where resource = r.name and scope <> '' and failed_at is not null and $1 in ('', account)
	) tasks
	order by r.name`

const actionsSQL = `
	select name, resource, error,
		(select count(*) from calls where name = a.name and due_at is not null and status = 'pending') as pending,
		(select count(*) from calls where name = a.name and status = 'failed') as failed,
		coalesce((select error from calls where name = a.name and status = 'failed' limit 1), '') as cause
	from actions a where resource in (select name from resources where active) order by name`

const changesSQL = `select resource, hour, source, n as rows from changes where hour > now() - interval '24 hours' order by hour, resource`

const webhooksSQL = `
	select coalesce((select max(forged) from living), 0) as forged, coalesce((
		select sum(n) from changes, (select value::timestamptz as at from settings where name = 'last_delivery') last
		where source in ('poll', 'feed') and hour > last.at and last.at < now() - interval '1 hour' and exists (select from living where webhooks)
	), 0) as unannounced`

const apiSQL = `
	select coalesce((select max(api_rejected) from living), '') as rejected,
		coalesce((select max(api_silent) from living), '') as silent,
		p.since, p.until, coalesce(p.words, '') as pause
	from (select) nothing left join (
		select since, until, words from pause where until > now()
		union all select paused_since, paused_until, paused_words from living where paused_until is not null
		order by until desc limit 1
	) p on true`

func (s *Status) readFigures(tx pg.Tx, db *pg.DB, account string) (err error) {
	if err := tx.QueryRow("select now(), count(*) from living where daemon").Scan(&s.At, &s.Daemons); err != nil {
		return err
	}
	if err := tx.Select(&s.Resources, fmt.Sprintf(resourcesSQL, db.Table("_status")), account); err != nil {
		return err
	}
	if err := tx.Select(&s.Actions, actionsSQL); err != nil {
		return err
	}
	if err := tx.Select(&s.Changes, changesSQL); err != nil {
		return err
	}
	if err := tx.Get(&s.webhooks, webhooksSQL); err != nil {
		return err
	}
	if err := tx.Get(&s.api, apiSQL); err != nil {
		return err
	}
	if s.Spent, err = budget.ReadUsage(tx, account); err != nil {
		return err
	}
	s.launch, err = jobs.LastLaunch(tx)
	return err
}

// failuresSQL takes the latest error of each resource, then the second latest, and so on.
const failuresSQL = `
	select resource, id, attempts, error, failed_at,
		exists (select from tasks t where t.resource = f.resource and t.scope = f.id and t.error <> '') as list
	from (
		select r.name as resource, m.*, row_number() over (partition by r.name order by tried_at desc, id) as place
		from resources r, lateral (
			select key as id, attempts, error, failed_at, tried_at from erring
			where resource = r.name and error <> '' and starts_with(key, $3) order by tried_at desc, key limit $1) m
		where r.active
	) f order by place, resource limit greatest($1, $2::bigint)`

// shownFailures is exceeded only to show one of each resource.
const shownFailures = 20

func (s *Status) readFailures(tx pg.Tx, scope api.Scope) error {
	var records, resources int64
	for _, r := range s.Resources {
		records += r.Erring
		resources += min(r.Erring, 1)
	}
	if records == 0 {
		return nil
	}
	if err := tx.Select(&s.Failures, failuresSQL, shownFailures, resources, string(scope)); err != nil {
		return err
	}
	slices.SortStableFunc(s.Failures, func(a, b Failure) int { return strings.Compare(a.Resource, b.Resource) })
	s.MoreFailures = max(0, records-int64(len(s.Failures)))
	return nil
}
