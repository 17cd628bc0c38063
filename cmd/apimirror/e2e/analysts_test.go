package e2e

import (
	"database/sql"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/apimirror/apimirror/api/sandbox"
	"github.com/apimirror/apimirror/cmd/apimirror/internal/config"
	"github.com/apimirror/apimirror/schema"
	"github.com/apimirror/apimirror/schema/pgtest"
	engine "github.com/apimirror/apimirror/sync"
)

func TestViewsFollowAWideningOrStandInTheStatusWithTheirSQL(t *testing.T) {
	w := newWorld(t, sandbox.Options{NumericIDs: true}, 0)
	w.sync()
	w.exec("create view public.early as select id from mirror.things") // while id is still text
	w.put("1", fields{"ref": 1, "code": 1})
	w.sync()
	w.expect("2", "select id + 1 from public.early")
	w.exec(`
		create view public.report with (security_barrier) as select id, ref from mirror.things;
		create view public.summary as select count(*) as n, max(ref) as ref from public.report;
		grant select on public.report to public; grant select (n) on public.summary to public; comment on view public.report is 'kept';
		create unique index by_ref on mirror.things (ref) where ref is not null`)
	pgtest.Open(t, pgtest.As(w.directURL, "postgres")).MustExec("create view public.theirs as select code from mirror.things")
	w.put("2", fields{"ref": "INV-7", "code": "A"})
	w.sync()
	w.expect("(2,INV-7)", "select (n, ref) from public.summary")
	w.expect("(t,t,f,kept,{security_barrier=true})", `
		select (has_table_privilege('public', oid, 'select'), has_column_privilege('public', 'public.summary', 'n', 'select'),
			has_column_privilege('public', 'public.summary', 'ref', 'select'), obj_description(oid), reloptions) from pg_class where relname = 'report'`)
	w.mentions(w.value("select indexdef from pg_indexes where indexname = 'by_ref'"), "UNIQUE", "(ref) WHERE")
	w.expect("_old_code numeric", typesOf("things", "^_old"))
	w.same("old_column_in_use", w.problems())

	_, statements, _ := strings.Cut(w.value("select fix from mirror_internal.findings"), ": ")
	pgtest.Open(t, pgtest.As(w.directURL, "postgres")).MustExec(statements)
	w.sync()
	w.same("", w.problems())
	w.same("A", (&world{TB: t, db: pgtest.Open(t, pgtest.As(w.directURL, "postgres"))}).value("select max(code) from public.theirs"))
}

func TestAViewThatNeedsTextIDsDoesNotBlockTheFirstOnes(t *testing.T) {
	w := newWorld(t, sandbox.Options{NumericIDs: true}, 0)
	w.sync()
	w.exec("create view public.early as select upper(id) as id from mirror.things")
	w.put("1", fields{})
	w.sync()
	w.expect("1", "select id from public.early")
	w.same("", w.problems())
}

func TestEveryColumnOfAFullRowWidensAtOnce(t *testing.T) {
	w := newWorld(t, sandbox.Options{}, 0)
	put := func(id string, value any) {
		record := fields{}
		for i := range schema.MaxColumns {
			record[fmt.Sprint("f", i)] = value
		}
		w.put(id, record)
		w.sync()
	}
	put("1", "2026-03-01T10:00:00.12Z") // as text, the longest that PostgreSQL cannot move out of the row
	put("2", "x")
	w.expect("(2,x)", "select (count(f0), max(f319)) from mirror.things")
	w.expect("0", "select count(*) from mirror_internal.columns where type <> 'text' or state <> 'live'")
}

func TestDotNetTimesMakeATimeColumn(t *testing.T) {
	w := newWorld(t, sandbox.Options{}, 0)
	for i, value := range []string{"/Date(1700000000123+1300)/", "/Date(-1500)/", "2026-03-01T10:00:00Z"} {
		w.put(fmt.Sprint(i), fields{"at": value})
	}
	w.sync()
	w.expect("1700000000.123,-1.5,1772359200", "select string_agg(trim_scale(extract(epoch from at))::text, ',' order by id) from mirror.things")
	w.same("", w.verify())
}

func TestTruncatedAndDroppedTablesAreRefilled(t *testing.T) {
	w := newWorld(t, sandbox.Options{}, 0)
	w.things = "children = ['parts']\nhistory = true"
	for i := range 3 {
		w.put(fmt.Sprint(i), fields{"parts": []int{i}})
	}
	w.start()
	w.Delete("things", "0", silent)
	const counts = `select (rows, loaded_at is not null, (select count(*) from mirror.things), (select count(*) from mirror.things_parts),
		(select count(*) from mirror.things_history where _valid_to is null)) from mirror._status`
	for _, harm := range []string{"truncate mirror.things", "truncate mirror.things_parts, mirror.things_history", "drop table mirror.things"} {
		w.exec(harm)
		w.await("(2,t,2,2,2)", counts)
	}
	w.same("", w.problems())
}

func TestAnOpenSnapshotDoesNotKeepTheBookkeepingGrowing(t *testing.T) {
	w := newWorld(t, sandbox.Options{}, 3)
	d := w.start()
	report, err := w.db.BeginTxx(t.Context(), &sql.TxOptions{Isolation: sql.LevelRepeatableRead})
	w.must(err)
	report.MustExec("select count(*) from mirror.things")
	// As many changes would do, each in a transaction of its own.
	w.exec(`do $$ begin for i in 1..1500 loop
		perform set_config('synchronous_commit', 'off', true); update mirror_internal.resources set rows = rows; commit;
	end loop; end $$`)
	const small = "select pg_relation_size('mirror_internal.resources') < 50000"
	w.await("true", small) // each such query also has its session report its statistics
	d.deliver(w.put("4", fields{"n": 4}))
	w.await("4", "select rows from mirror._status")
	w.must(report.Rollback())
}

func TestACopyByTheCursorMissesNoLateCommitAndNoScrub(t *testing.T) {
	w := newWorld(t, sandbox.Options{}, 2)
	w.sync()
	late := w.db.MustBegin() // as the mirror's own role
	late.MustExec("update mirror.things set _synced_at = statement_timestamp() where id = '1'")
	cursor := w.value("select until from mirror._cursor")
	w.must(late.Commit())
	const since = "select count(*) from mirror.things where _synced_at >= $1"
	w.expect("1", since, cursor)
	for _, change := range []string{"exclude = ['status']", "exclude = ['status']\ncolumns.n = 'text'"} {
		cursor = w.value("select now()")
		w.things = change
		w.sync()
		w.expect("2", since, cursor)
		w.expect("true", "select reset_at >= $1 from mirror._cursor", cursor)
	}
}

func TestASubscriberFollowsThroughANewFieldAndAWidening(t *testing.T) {
	w := newWorld(t, sandbox.Options{}, 3)
	source := pgtest.Cluster(t, "wal_level=logical", "fsync=off", "wal_retrieve_retry_interval=100ms")
	w.env[config.DatabaseURL], w.db = source, pgtest.Open(t, source)
	admin := pgtest.Open(t, pgtest.As(source, "postgres"))
	admin.MustExec("create publication everything for all tables")
	d := w.start()
	w.expect("NULL", `select string_agg(relname, ',') from pg_class c where relnamespace::regnamespace::text like 'mirror%' and relkind = 'r'
		and relpersistence = 'p' and relreplident <> 'f' and not exists (select from pg_index where indrelid = c.oid and indisprimary)`)

	// The recipe of docs/replication.md. Within one cluster, the slot has to be made apart.
	admin.MustExec("create publication warehouse for table mirror.things (id, updated_at, _raw, _synced_at)")
	admin.MustExec("select pg_create_logical_replication_slot('warehouse', 'pgoutput')")
	admin.MustExec("create database warehouse")
	warehouse := &world{TB: t, db: pgtest.Open(t, strings.Replace(pgtest.As(source, "postgres"), "/apimirror?", "/warehouse?", 1))}
	warehouse.exec("create schema mirror; create table mirror.things (id text primary key, updated_at timestamptz, _raw jsonb, _synced_at timestamptz)")
	address, err := url.Parse(source)
	w.must(err)
	socket := address.Query().Get("host")
	warehouse.exec("create subscription warehouse connection 'host=" + socket + " dbname=apimirror user=postgres' publication warehouse with (create_slot = false)")
	const content = "select string_agg((id, _raw, _synced_at)::text, '' order by id) from mirror.things"
	warehouse.await(w.value(content), content)

	d.deliver(w.put("1", fields{"n": "many", "fresh": true}), w.Delete("things", "2", announced))
	w.await("fresh boolean, n text", typesOf("things", "^(n|fresh|_new.*)$"))
	w.converge()
	warehouse.await(w.value(content), content)
}

func TestCSVTellsNullFromEmptyAndCanBeExact(t *testing.T) {
	w := newWorld(t, sandbox.Options{}, 0)
	const query = "select null as a, '' as b, '+55 11' as c"
	w.same("a,b,c\n,\"\",'+55 11\n", w.run(0, "sql", "--format", "csv", query))
	w.same("a,b,c\n,\"\",+55 11\n", w.run(0, "sql", "--format", "csv", "--exact", query))
}

func TestATriggerFindsTheAnalystsTableWhoseNameTheBookkeepingHasToo(t *testing.T) {
	w := newWorld(t, sandbox.Options{}, 0)
	w.things = "history = true\nchildren = ['items']\n"
	w.put("1", fields{"items": []int{1}, "ref": 1, "note": "a"})
	w.sync()
	w.exec(`
		create table public.events (relation text, operation text);
		create function public.note() returns trigger language plpgsql as
			'begin insert into events (relation, operation) values (tg_table_name, tg_op); return null; end'`)
	for _, table := range []string{"things", "things_items", "things_history"} {
		changes := " after insert or update or delete on mirror." + table
		w.exec("create trigger at_once" + changes + " for each statement execute function public.note()")
	}
	w.exec("create constraint trigger at_commit after insert or delete on mirror.things initially deferred for each row execute function public.note()")

	w.put("2", fields{"items": []int{2}, "ref": "wider"})
	w.sync()
	w.things += "exclude = ['note']"
	w.Delete("things", "1", announced)
	w.resync(engine.Resync{})
	w.same("", w.verify())
	w.expect("1", "select id from mirror._deleted")
	w.expect("7", "select count(distinct (relation, operation)) from public.events")
}

func TestAFirstTriggerThatArrivesDuringABatchFindsTheAnalystsTableToo(t *testing.T) {
	w := newWorld(t, sandbox.Options{}, 1)
	d := w.start()
	w.converge()
	w.exec(`
		create table public.settings (name text, value text);
		create function public.note() returns trigger language plpgsql as
			'begin insert into settings values (''noted'', new.id); return null; end'`)
	migration := w.db.MustBegin()
	migration.MustExec("create trigger note after insert on mirror.things for each row execute function public.note()")
	d.deliver(w.Put("things", "7", fields{"n": 7}, announced))
	w.await("1", "select count(*) from pg_locks where relation = 'mirror.things'::regclass and not granted")
	w.must(migration.Commit())
	w.converge()
	w.expect("7", "select string_agg(value, ',') from public.settings")
	w.expect("0", "select count(*) from mirror_internal.settings where name = 'noted'")
}
