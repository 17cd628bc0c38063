package e2e

import (
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	standard "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/apimirror/apimirror/api"
	"github.com/apimirror/apimirror/api/sandbox"
)

var benchRows = flag.Int("bench.rows", 200_000, "records in BenchmarkLife")

var filler = strings.Repeat("a line of notes about this order, ", 20)

// typical is a record of about 1 KB.
func typical(i int) fields {
	return fields{
		"name": fmt.Sprint("Client ", i), "email": fmt.Sprintf("c%d@example.com", i), "status": []string{"new", "paid", "refunded"}[i%3], "n": i,
		"amount": float64(i%90000) / 100, "active": i%7 > 0, "due": "2026-03-01", "created_at": "2026-02-01T10:00:00Z", "notes": filler,
		"address": fields{"city": "Recife", "zip": fmt.Sprintf("%08d", i)}, "items": []fields{{"sku": "a", "quantity": 1}, {"sku": "b", "quantity": 2}},
	}
}

func benchWorld(b *testing.B, options sandbox.Options, n int, record func(int) fields) *world {
	w := buildWorld(b, options, 0)
	start := w.Now().AddDate(-1, 0, -1)
	w.Seed("things", n, func(i int) (fields, time.Time) {
		return record(i), start.Add(365 * 24 * time.Hour / time.Duration(n) * time.Duration(i))
	})
	_, err := binary()
	w.must(err)
	return w
}

func seconds(work func()) float64 {
	began := time.Now()
	work()
	return time.Since(began).Seconds()
}

var peakMemory = regexp.MustCompile(`VmHWM:\s*(\d+)`)

// measure runs a command with its output discarded, and reports its time and peak memory.
func (w *world) measure(name string, args ...string) {
	p, peak := w.command(args...), 0.0
	p.Stdout = io.Discard
	took := seconds(func() {
		for p.spawn(); ; {
			status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Process.Pid))
			if found := peakMemory.FindSubmatch(status); found != nil {
				peak, _ = strconv.ParseFloat(string(found[1]), 64)
			}
			select {
			case <-p.ended:
				return
			case <-time.After(5 * time.Millisecond):
			}
		}
	})
	p.exits(0)
	w.report(name+"-s", took)
	w.report(name+"-MB", peak/1024)
}

func (w *world) report(unit string, value float64) { w.TB.(*testing.B).ReportMetric(value, unit) }

// BenchmarkLife follows one large table through each command, beside a bare COPY of the same JSON.
func BenchmarkLife(b *testing.B) {
	w := benchWorld(b, sandbox.Options{}, *benchRows, typical)
	w.measure("load", "sync")
	w.measure("resync", "resync")
	w.measure("verify", "verify")
	w.measure("status", "status")
	w.measure("csv", "sql", "--format", "csv", "select * from things")
	w.measure("json", "sql", "--format", "json", "select * from things")

	w.exec("create table plain (id text primary key, raw jsonb)")
	live := w.Live("things")
	w.report("copy-s", seconds(func() {
		tx := w.db.MustBegin()
		rows, err := tx.Prepare("copy plain from stdin")
		w.must(err)
		for id, record := range live {
			_, err = rows.Exec(id, record.JSON)
			w.must(err)
		}
		w.must(rows.Close())
		w.must(tx.Commit())
	}))
	w.exec("drop table plain")

	p := w.command("run").spawn()
	d := p.ready()
	w.report("page-ms", 1000*seconds(func() { p.get("/") }))
	var waits []float64
	w.report("widen-s", seconds(func() {
		d.deliver(w.put("1", fields{"n": "many"}))
		for widened := false; !widened; time.Sleep(5 * time.Millisecond) {
			waits = append(waits, seconds(func() { widened = w.value("select n from mirror.things where id = '1'") == "many" }))
		}
	}))
	w.report("longest-read-ms", 1000*slices.Max(waits))
	resync := w.command("resync").spawn()
	w.report("hint-in-resync-ms", 1000*d.hintToRow(20))
	resync.exits(0)
}

// hintToRow is the median time from a delivery to a visible row.
func (d daemon) hintToRow(n int) float64 {
	waits := make([]float64, n)
	for i := range waits {
		event := d.put("2", fields{"status": fmt.Sprint(i)})
		waits[i] = seconds(func() {
			for d.deliver(event); d.value("select status from mirror.things where id = '2'") != fmt.Sprint(i); {
				time.Sleep(time.Millisecond)
			}
		})
		time.Sleep(20 * time.Millisecond)
	}
	slices.Sort(waits)
	return waits[n/2]
}

// BenchmarkLoad is the first load of other shapes of data and API.
func BenchmarkLoad(b *testing.B) {
	const n = 50_000
	load := func(name string, options sandbox.Options, n int, record func(int) fields, prepare func(*world)) {
		b.Run(name, func(b *testing.B) {
			w := benchWorld(b, options, n, record)
			if prepare != nil {
				prepare(w)
			}
			w.measure("load", "sync")
			w.report("requests", float64(w.Requests.Load()))
			w.expect(fmt.Sprint(len(w.Live("things"))), "select count(*) from mirror.things")
		})
	}
	plain := sandbox.Options{}
	load("plain", plain, n, typical, nil)
	load("history", plain, n, typical, func(w *world) { w.things = "history = true" })
	load("children", plain, n, typical, func(w *world) { w.things = "children = ['items']" })
	load("hashed", plain, n, typical, func(w *world) { w.things = "hash = ['email']\nexclude = ['address.zip']" })
	load("ten-actions", plain, n, typical, func(w *world) {
		for i := range 10 {
			w.action(fmt.Sprint("a", i), w.receiver().url, whenPaid)
		}
	})
	load("one-stamp", plain, 0, nil, func(w *world) {
		w.Seed("things", 2*n, func(i int) (fields, time.Time) { return typical(i), time.Unix(1.7e9, 0) })
	})
	load("bursts-150ms", plain, 0, nil, func(w *world) {
		start := w.Now().AddDate(-10, 0, 0)
		w.Seed("things", n, func(i int) (fields, time.Time) { // twenty imports of four minutes each
			return typical(i), start.AddDate(0, 6*(i/2500), 0).Add(time.Duration(i%2500) * 100 * time.Millisecond)
		})
		w.settings["api.concurrency"] = 16
		w.SetFaults(sandbox.Faults{Latency: 150 * time.Millisecond})
	})
	load("four-in-bursts-150ms", plain, 0, nil, func(w *world) {
		start := w.Now().AddDate(-10, 0, 0)
		w.Seed("things", n/5, func(i int) (fields, time.Time) { // ten imports of 100 seconds each
			return typical(i), start.AddDate(i/1000, 0, 0).Add(time.Duration(i%1000) * 100 * time.Millisecond)
		})
		for r := range 3 {
			w.things += fmt.Sprintf("[resources.r%d]\nlist.path = '/public/v1/things'\n", r)
		}
		w.settings["api.concurrency"] = 16
		w.SetFaults(sandbox.Faults{Latency: 150 * time.Millisecond})
	})
	load("300-fields", plain, n/5, func(i int) fields {
		wide := fields{}
		for f := range 300 {
			wide[fmt.Sprint("field", f)] = []any{i, "text", "2026-02-01T10:00:00Z"}[f%3]
		}
		return wide
	}, nil)
	load("1MB-records", plain, 300, func(int) fields { return fields{"notes": strings.Repeat(filler, 1500)} }, nil)
	load("200-resources", plain, 100, typical, func(w *world) {
		for r := range 199 {
			w.things += fmt.Sprintf("[resources.r%d]\nlist.path = '/public/v1/things'\n", r)
		}
	})
	for _, paging := range []string{api.PagingCursor, api.PagingLastID, api.PagingOffset, api.PagingPage, api.PagingLink} {
		dialect := api.DefaultDialect()
		dialect.List.Paging, dialect.List.Order = paging, api.OrderNone
		load("unordered-50ms-"+paging, sandbox.Options{Dialect: &dialect}, n/5, typical, func(w *world) { w.SetFaults(sandbox.Faults{Latency: 50 * time.Millisecond}) })
	}
}

// BenchmarkAcknowledge compares with a receiver that checks the signature and makes one INSERT.
func BenchmarkAcknowledge(b *testing.B) {
	for _, connections := range []int{5, 64} {
		b.Run(fmt.Sprint(connections), func(b *testing.B) {
			w := benchWorld(b, sandbox.Options{}, 2000, typical)
			d := w.command("run").spawn().ready()
			w.converge()
			w.SetFaults(sandbox.Faults{Latency: 100 * time.Millisecond})
			events := make([]sandbox.Event, 20_000)
			for i := range events {
				events[i] = w.Put("things", fmt.Sprint(1+i%2000), typical(i), announced)
			}
			w.exec("create table inbox (id text primary key, body jsonb)")
			w.db.SetMaxOpenConns(16)
			w.db.SetMaxIdleConns(16)
			insert, err := w.db.Prepare("insert into inbox values ($1, $2) on conflict do nothing")
			w.must(err)
			verifier, _ := standard.NewWebhook(sandbox.Secret)
			usual := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
				body, _ := io.ReadAll(r.Body)
				if verifier.Verify(body, r.Header) != nil {
					rw.WriteHeader(http.StatusBadRequest)
				} else if _, err := insert.Exec(r.Header.Get("Webhook-Id"), string(body)); err != nil {
					rw.WriteHeader(http.StatusServiceUnavailable)
				}
			}))
			defer usual.Close()
			w.report("one-insert-acks/s", 20_000/seconds(func() { flood(w, usual.URL, events, connections) }))
			w.report("acks/s", 20_000/seconds(func() { flood(w, d.url, events, connections) }))
		})
	}
}

// BenchmarkBurst delivers a backlog in which each record has changed twice.
func BenchmarkBurst(b *testing.B) {
	w := benchWorld(b, sandbox.Options{}, 30_000, typical)
	d := w.command("run").spawn().ready()
	w.converge()
	w.SetFaults(sandbox.Faults{Latency: 100 * time.Millisecond})
	events := make([]sandbox.Event, 20_000)
	for i := range events {
		events[i] = w.Put("things", fmt.Sprint(1+i%10_000), typical(i), announced)
	}
	before := w.Requests.Load()
	flood(w, d.url, events, 5)
	w.await("0", "select dirty from mirror._status")
	w.report("events/request", 20_000/float64(w.Requests.Load()-before))
}

func BenchmarkCalls(b *testing.B) {
	const n = 20_000
	w := benchWorld(b, sandbox.Options{}, 1, typical)
	shop := w.receiver()
	w.action("paid", shop.url, whenPaid)
	w.run(0, "sync")
	for i := range n {
		w.Put("things", fmt.Sprint("p", i), typical(1), silent)
	}
	w.run(0, "sync")
	calls := shop.all()
	w.same(n, len(calls))
	w.report("calls/s", n/calls[n-1].at.Sub(calls[0].at).Seconds())
}

// BenchmarkIdle watches a daemon with the default schedule for two minutes, and scales that to a day.
func BenchmarkIdle(b *testing.B) {
	const watch, perDay = 2 * time.Minute, 720
	w := benchWorld(b, sandbox.Options{}, 1000, typical)
	w.every("1m", "poll", "events")
	p := w.command("run").spawn()
	p.ready()
	w.converge()
	time.Sleep(90 * time.Second) // autovacuum first tidies up after the set-up
	cpu := func() float64 {
		_, metrics := p.get("/metrics")
		used, _ := strconv.ParseFloat(regexp.MustCompile(`(?m)^process_cpu_seconds_total (\S+)`).FindStringSubmatch(metrics)[1], 64)
		return used
	}
	requests, position, used := w.Requests.Load(), w.value("select pg_current_wal_insert_lsn()"), cpu()
	time.Sleep(watch)
	written, _ := strconv.ParseFloat(w.value("select pg_current_wal_insert_lsn() - $1::pg_lsn", position), 64)
	w.report("requests/day", float64(w.Requests.Load()-requests)*perDay)
	w.report("WAL-MB/day", written*perDay/1e6)
	w.report("CPU-%", 100*(cpu()-used)/watch.Seconds())
	p.end(syscall.SIGTERM)
}

func BenchmarkEmbeddedStart(b *testing.B) {
	w := benchWorld(b, sandbox.Options{}, 1, typical)
	w.useEmbedded()
	w.measure("first", "sql", "select 1")
	w.measure("later", "sql", "select 1")
}
