//go:build soak

package e2e

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/lib/pq"
	"github.com/tidwall/gjson"

	"github.com/apimirror/apimirror/api/sandbox"
	"github.com/apimirror/apimirror/schema/pgtest"
)

var kills = flag.Int("soak.kills", 200, "how often a replica is killed")

func TestSoak(t *testing.T) {
	w := buildWorld(t, sandbox.Options{Tick: time.Second}, 5000)
	link, shop, random := w.link(), w.receiver(), rand.New(rand.NewPCG(1, 1))
	w.every("1s", "poll", "events")
	w.every("15s", "audit")
	w.settings["schedule.overlap"], w.things = "3s", "history = true\nchildren = ['items']"
	w.action("paid", shop.url, whenPaid)
	w.SetFaults(sandbox.Faults{Errors: 0.02, Cuts: 0.01, ExpiredCursors: 0.01, Latency: 5 * time.Millisecond})
	for lifetime := 10; lifetime < 200; lifetime += 8 { // during the migration and the set-up
		p := w.command("run").spawn()
		time.Sleep(time.Duration(lifetime) * time.Millisecond)
		p.end(syscall.SIGKILL)
	}
	var replicas [2]atomic.Pointer[process]
	for i := range replicas {
		replicas[i].Store(w.command("run").spawn())
		replicas[i].Load().ready()
	}
	w.converge()
	w.watchWrites()

	ctx, stop := context.WithCancel(t.Context())
	traffic := w.traffic(ctx, func() string {
		if found := webhookURL.FindStringSubmatch(replicas[rand.IntN(2)].Load().stderr.String()); found != nil {
			return found[1]
		}
		return ""
	})
	for kill := range *kills {
		time.Sleep(time.Duration(100+random.IntN(900)) * time.Millisecond)
		victim := &replicas[random.IntN(2)]
		victim.Load().end(syscall.SIGKILL)
		victim.Store(w.command("run").spawn())
		switch kill % 50 {
		case 10:
			w.crashDatabase()
		case 25:
			link.frozen.Lock()
			time.Sleep(6 * time.Second)
			link.frozen.Unlock()
		case 40:
			w.fillDisk(4 * time.Second)
		}
	}

	// Now both are left alone, under the same traffic.
	p := replicas[0].Load()
	p.ready()
	time.Sleep(25 * time.Second)
	early := w.vitals(p)
	time.Sleep(45 * time.Second)
	late := w.vitals(p)
	t.Logf("early: %v\nlate: %v", early, late)
	for name, value := range late {
		if value > 1.5*early[name]+100 {
			t.Errorf("%s grew from %.0f to %.0f", name, early[name], value)
		}
	}

	stop()
	acknowledged := traffic()
	w.SetFaults(sandbox.Faults{})
	w.converge()
	w.await("(0,0)", "select (dirty, failed) from mirror._status")
	w.await("0", unfinishedCalls)
	w.await("0", "select count(*) from mirror_internal.columns where state = 'filling'")
	w.run(0, "verify")
	w.expect("0", stepsBack)
	w.expect("0", overlappingSpans)
	w.expect("0", "select count(*) from (select unnest($1::text[]) except select id from mirror._events) lost", pq.Array(acknowledged))
	announced := []string{}
	for _, call := range shop.all() {
		announced = append(announced, gjson.Get(call.body, "id").Str)
	}
	w.expect("0", "select count(*) from (select id from mirror.things where status = 'paid' except select unnest($1::text[])) missed", pq.Array(announced))
	t.Logf("%d kills, %d events acknowledged, %d calls", *kills, len(acknowledged), len(announced))
}

// traffic changes records until the context ends. Its result waits for that, and lists the acknowledged events.
func (w *world) traffic(ctx context.Context, target func() string) func() []string {
	var (
		all          sync.WaitGroup
		mu           sync.Mutex
		acknowledged []string
	)
	all.Go(func() {
		random := rand.New(rand.NewPCG(2, 2))
		for step := 0; ctx.Err() == nil; step++ {
			time.Sleep(15 * time.Millisecond)
			id, how := fmt.Sprint(1+random.IntN(1000)), sandbox.Write{Silent: random.IntN(50) == 0}
			// Every few hundred steps a field appears as a number, and later widens to text.
			content := fields{"status": []string{"new", "paid"}[random.IntN(2)], "items": []int{step}, fmt.Sprint("f", step/600): []any{1, "x"}[step/300%2]}
			var event sandbox.Event
			if random.IntN(20) == 0 && w.Record("things", id) != nil {
				event = w.Delete("things", id, how)
			} else {
				event = w.Put("things", id, content, how)
			}
			all.Go(func() {
				if !how.Silent && sandbox.Deliver(context.Background(), target(), event) == nil {
					mu.Lock()
					defer mu.Unlock()
					acknowledged = append(acknowledged, event.ID)
				}
			})
		}
	})
	return func() []string { all.Wait(); return acknowledged }
}

// crashDatabase kills this test's own backend, which makes the server drop every connection and recover from its log.
func (w *world) crashDatabase() {
	var pid int
	w.must(w.db.Get(&pid, "select pg_backend_pid()"))
	w.must(syscall.Kill(pid, syscall.SIGKILL))
	time.Sleep(200 * time.Millisecond)
	w.awaitDatabase()
}

func (w *world) awaitDatabase() {
	for range 5 { // each pooled connection has to be found dead
		w.until(nil, func() any { return pgtest.Admin.Ping() })
		w.await("1", "select 1")
	}
}

// fillDisk lets the server's processes write no byte to any file, as a full disk would, with no need for a file system
// of their own.
func (w *world) fillDisk(d time.Duration) {
	var dir string
	w.must(pgtest.Admin.Get(&dir, "select pg_read_file('postmaster.pid')"))
	postmaster, _, _ := strings.Cut(dir, "\n")
	limit := func(size string) {
		children, _ := os.ReadFile("/proc/" + postmaster + "/task/" + postmaster + "/children")
		for _, pid := range append(strings.Fields(string(children)), postmaster) {
			command := exec.Command("prlimit", "--pid", pid, "--fsize="+size+":")
			if info, err := os.Stat("/proc/" + pid); err == nil && os.Geteuid() == 0 {
				owner := info.Sys().(*syscall.Stat_t)
				command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: owner.Uid, Gid: owner.Gid}}
			}
			if said, err := command.CombinedOutput(); err != nil && pid == postmaster && size == "0" {
				w.Fatalf("prlimit: %v: %s", err, said)
			}
		}
	}
	limit("0")
	_, err := w.db.Exec("create table public.no_room as select generate_series(1, 100000)")
	if time.Sleep(d); err == nil {
		w.Error("the database could still write")
	}
	limit("unlimited")
	w.awaitDatabase()
}

func (w *world) vitals(p *process) map[string]float64 {
	_, metrics := p.get("/metrics")
	vitals := map[string]float64{}
	for name, unit := range map[string]float64{"go_goroutines": 1, "process_resident_memory_bytes": 100_000, "process_open_fds": 1} {
		value, err := strconv.ParseFloat(regexp.MustCompile(`(?m)^` + name + ` (\S+)`).FindStringSubmatch(metrics)[1], 64)
		w.must(err)
		vitals[name] = value / unit
	}
	for name, query := range map[string]string{
		"connections, in fifths": "select 5 * count(*) from pg_stat_activity where datname = current_database()",
		"bookkeeping rows": `select (select count(*) from mirror_internal.marks) + (select count(*) from mirror_internal.spool) + (select count(*) from mirror_internal.seen)
			+ (select count(*) from mirror_internal.jobs) + (` + unfinishedCalls + ")",
	} {
		value, err := strconv.ParseFloat(w.value(query), 64)
		w.must(err)
		vitals[name] = value
	}
	return vitals
}
