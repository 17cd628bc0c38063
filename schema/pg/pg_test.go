package pg_test

import (
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/apimirror/apimirror/schema/pg"
	"github.com/apimirror/apimirror/schema/pgtest"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Run(m)) }

func open(t *testing.T, setup string) *pg.DB {
	url := pgtest.Database(t)
	pgtest.Open(t, url).MustExec("create schema mirror_internal;" + setup)
	db, err := pg.Open(url, "mirror")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(db.Close)
	return db
}

func TestATableInPublicIsFoundButShadowsNoneOfOurs(t *testing.T) {
	db := open(t, `create table mirror_internal.jobs as select 'ours' as who; create table public.jobs as select 'theirs' as who;
		create table public.audit as select 'found' as what`)
	var got string
	if err := db.Get(t.Context(), "", &got, "select who || ' ' || what from jobs, audit"); err != nil || got != "ours found" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestAReadOnlyServerIsNotConnectedTo(t *testing.T) {
	db := open(t, `do $$ begin execute format('alter database %I set default_transaction_read_only = on', current_database()); end $$`)
	if err := db.Inbox.Ping(); err == nil || !strings.Contains(err.Error(), "read-only") {
		t.Errorf("got %v", err)
	}
}

func TestChannelBindingIsNeverDroppedWithoutACheckOfTheServer(t *testing.T) {
	for options, want := range map[string]string{
		"channel_binding=prefer":                       "PGSSLMODE=prefer",
		"channel_binding=require":                      "PGSSLMODE=verify-full",
		"channel_binding=require&sslmode=require":      "PGSSLMODE=verify-full",
		"channel_binding=require&sslrootcert=/own.pem": "PGSSLMODE=verify-ca",
		"channel_binding=require&sslmode=disable":      "needs TLS",
		"gssencmode=require":                           "not supported",
	} {
		db, err := pg.Open("postgres://user:canary@127.0.0.1/x?"+options, "mirror")
		if err == nil && !slices.Contains(db.Environment(), want) {
			t.Errorf("%s gave %v", options, db.Environment())
		}
		if said := fmt.Sprint(err); err != nil && (!strings.Contains(said, want) || strings.Contains(said, "canary")) {
			t.Errorf("%s gave %v", options, err)
		}
	}
}

func TestRecordsAreTheSameJSONBInAnotherOrder(t *testing.T) {
	records := []string{
		`{"name": "a", "id": 1, "tags": [{"z": 1, "a": 2}], "ab": null}`,
		`{"name": "b", "id": 2, "tags": [], "ab": "}\"{"}`,
		`{"id": 3, "name": "c", "ab": true, "tags": {}}`,
		`{"twice": 1, "b": 0, "twice": 2, "\u0074wice": 3, "é": 4, "": 5}`,
		"{ \n}",
		`[{"b": 1, "a": 2}]`,
	}
	var got []struct {
		Text string
		Same bool
	}
	err := open(t, "").Select(t.Context(), "", &got, "select a as text, a::jsonb = b::jsonb as same from unnest($1::text[], $2::text[]) u (a, b)",
		pg.Records(records, func(record string) string { return record }), pg.Strings(records))
	if err != nil || len(got) != len(records) {
		t.Fatalf("got %v, %v", got, err)
	}
	for i, row := range got {
		if !row.Same {
			t.Errorf("%s became %s", records[i], row.Text)
		}
	}
	if want := `{"ab":"}\"{","id":2,"name":"b","tags":[]}`; got[1].Text != want {
		t.Errorf("got %s, want %s", got[1].Text, want)
	}
}

func TestAStatementIsPreparedOnlyOnADirectConnection(t *testing.T) {
	socketURL, tcpURL := pgtest.ClusterOverTCP(t)
	admin := pgtest.Open(t, pgtest.As(socketURL, "postgres"))
	admin.MustExec("create table runs (way text, prepared int); grant all on runs to public")
	for way, url := range map[string]string{"direct": tcpURL, "relayed": relayed(t, tcpURL), "socket": socketURL} {
		db, err := pg.Open(url, "mirror")
		if err != nil {
			t.Fatal(err)
		}
		defer db.Close()
		statement := db.Prepare("insert into runs select $1, count(*) from pg_prepared_statements")
		for range 2 { // the second run meets a dead connection
			if err := statement.Exec(way); err != nil {
				t.Fatalf("%s: %v", way, err)
			}
			admin.MustExec("select pg_terminate_backend(pid, 5000) from pg_stat_activity where application_name = 'apimirror' and pid <> pg_backend_pid()")
		}
	}
	var got string
	err := admin.Get(&got, "select string_agg(way || prepared, ' ' order by way) from runs")
	if want := "direct1 direct1 relayed0 relayed0 socket0 socket0"; err != nil || got != want {
		t.Errorf("got %q, %v, want %q", got, err, want)
	}
}

// relayed puts a server of its own in the way, as a pooler is.
func relayed(t *testing.T, databaseURL string) string {
	target, _ := url.Parse(databaseURL)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	pass := func(from, to net.Conn) {
		_, _ = io.Copy(to, from) // ends when either side does
		_ = to.Close()
	}
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			if far, err := net.Dial("tcp", target.Host); err == nil {
				go pass(near, far)
				go pass(far, near)
			}
		}
	}()
	return strings.Replace(databaseURL, target.Host, listener.Addr().String(), 1)
}
