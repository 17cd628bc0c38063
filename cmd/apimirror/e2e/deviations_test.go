package e2e

import (
	"flag"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lib/pq"

	"github.com/apimirror/apimirror/api"
	"github.com/apimirror/apimirror/api/sandbox"
	engine "github.com/apimirror/apimirror/sync"
)

var deviationRounds = flag.Int("deviations.rounds", 1, "dialects that each deviation is tried with; 12 or more covers them all")

// Each deviation meets a dialect and a second deviation, both drawn from a seed.
func TestNoDeviationLeavesATableSilentlyWrong(t *testing.T) {
	t.Parallel()
	kinds, dialects := sandbox.EachDeviation(), sandbox.Dialects()
	kindNames, dialectNames := slices.Sorted(maps.Keys(kinds)), slices.Sorted(maps.Keys(dialects))
	for round := range *deviationRounds {
		for i, kind := range kindNames {
			random := rand.New(rand.NewPCG(uint64(round), uint64(i)))
			second, dialectName := kindNames[random.IntN(len(kindNames))], dialectNames[(i+round)%len(dialectNames)]
			deviations := kinds[kind].With(kinds[second])
			dialect := deviations.Configure(dialects[dialectName])
			if deviations.Undetectable(dialect) || hidesTheOldest(deviations, dialect) {
				deviations.Total = true
				dialect = deviations.Configure(dialect)
			}
			t.Run(fmt.Sprintf("%s and %s in %s", kind, second, dialectName), func(t *testing.T) { playDeviations(t, deviations, dialect, random) })
		}
	}
}

// hidesTheOldest is true for a cap that no question can show on a first load: the list comes newest first, and has
// neither an upper bound nor a count.
func hidesTheOldest(deviations sandbox.Deviations, dialect api.Dialect) bool {
	return deviations.ResultCap > 0 && dialect.List.Order == api.OrderNone && dialect.List.Until == ""
}

func playDeviations(t *testing.T, deviations sandbox.Deviations, dialect api.Dialect, random *rand.Rand) {
	w := newWorld(t, sandbox.Options{Dialect: &dialect, Cap: 20, Tick: time.Second}, 150)
	w.settings["schedule.overlap"], w.settings["api.feed.path"] = "1s", ""
	w.things = "history = true"
	w.SetDeviations(deviations)
	differing := func() string {
		return w.value(`select coalesce(string_agg(coalesce(p.key, t.id::text), ' '), '') from jsonb_each($1::jsonb) p
			full join mirror.things t on t.id::text = p.key where p.value is distinct from t._raw - $2::text[]`, w.Truth("things"), pq.Array(deviations.Varying()))
	}
	// A command may fail, but it may not pass over a table that differs.
	rightOrLoud := func(command string) (passed bool) {
		p := w.command(command).spawn()
		<-p.ended
		passed = p.ProcessState.ExitCode() == 0
		if wrong := differing(); passed && wrong != "" {
			t.Fatalf("%s passed, and these records differ: %.200s\n%s", command, wrong, p.stdout.String())
		}
		return passed
	}
	rightOrLoud("sync")
	for range 30 {
		id := strconv.Itoa(1 + random.IntN(160))
		w.Put("things", id, fields{"n": random.IntN(9), "status": "edited"}, silent)
	}
	w.Delete("things", "77", silent)
	rightOrLoud("verify")
	time.Sleep(1100 * time.Millisecond) // the overlap
	passed := rightOrLoud("resync")
	if dialect.Get.Path == "" { // without a GET, a delete takes two sweeps
		passed = rightOrLoud("resync")
	}
	versions := w.value("select count(*) from mirror.things_history")
	passed = rightOrLoud("resync") && passed
	passed = rightOrLoud("verify") && passed
	if passed {
		w.expect(versions, "select count(*) from mirror.things_history")
	} else if isHarmless(deviations, dialect) {
		t.Error("a command failed, although there is a way to read this API whole")
	}
}

// isHarmless reports whether the mirror has to cope with no error at all.
func isHarmless(d sandbox.Deviations, dialect api.Dialect) bool {
	ordered := dialect.List.Order == api.OrderUpdated && dialect.List.Since != ""
	unreachable := d.ResultCap > 0 && (!ordered || d.Undated > 0 || d.TotalIgnoresBound) || d.RefuseGets != 0 && dialect.List.Thin
	return !unreachable && d.Twins == 0 && d.Quota == 0 && d.HiddenErrors == 0 && d.PartialErrors == 0
}

func TestAGetThatLacksAFieldNeverTakesItFromTheRow(t *testing.T) {
	w := newWorld(t, sandbox.Options{}, 30)
	w.things = "history = true"
	w.SetDeviations(sandbox.Deviations{GetHasLess: true})
	d := w.start()
	id := w.value("select min(id) from mirror.things where _raw->'attachments' <> '[]'")
	d.deliver(w.put(id, fields{"status": "edited"}))
	w.await("0", "select dirty from mirror._status")
	w.resync(engine.Resync{})
	w.expect("(2,t)", "select (count(*), bool_and(_raw->'attachments' <> '[]')) from mirror.things_history where id = $1", id)
	w.same("list_only_field", w.problems())
}

func TestAVolatileFieldCountsWhileAConditionUsesItOrOnceItHoldsStill(t *testing.T) {
	w := newWorld(t, sandbox.Options{}, 10)
	w.things = "history = true"
	w.SetDeviations(sandbox.Deviations{SignedURL: true})
	w.sync()
	w.same(0, w.resync(engine.Resync{}).Changed)
	w.same("signed_field", w.problems())

	w.SetDeviations(sandbox.Deviations{})
	w.same(10, w.resync(engine.Resync{}).Changed)
	w.same("", w.problems())

	w.SetDeviations(sandbox.Deviations{SignedURL: true})
	w.action("signed", w.receiver().url, `when = "receipt_url = ''"`)
	w.resync(engine.Resync{})
	w.same(10, w.resync(engine.Resync{}).Changed)
}

func TestAValueThatDiffersOnEveryReadHidesNoEditBesideIt(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		before, after string // READ is the number of the read
		idleChanges   int
	}{
		"a signed URL among custom fields": {`[{"v":"low"},{"v":"https://f/x?s=READ"}]`, `[{"v":"high"},{"v":"https://f/x?s=READ"}]`, 0},
		"a signed URL within a text":       {`"see https://f/x?s=READ"`, `"ignore https://f/x?s=READ"`, 0},
		"one more signed URL":              {`["https://f/x?s=READ"]`, `["https://f/x?s=READ","https://f/y?s=READ"]`, 0},
		"a counter among custom fields":    {`[{"v":"low"},{"v":READ}]`, `[{"v":"high"},{"v":READ}]`, 5},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, sandbox.Options{}, 0)
			w.settings["api.feed.path"] = ""
			w.things = "list = { since = '', order = 'none' }\nget.path = ''"
			var reads atomic.Int64
			var isEdited atomic.Bool
			w.Intercept(func(rw http.ResponseWriter, _ *http.Request, _ http.HandlerFunc) {
				read := strconv.FormatInt(reads.Add(1), 10)
				var records []string
				for id := range 5 {
					value := c.before
					if id == 0 && isEdited.Load() {
						value = c.after
					}
					records = append(records, fmt.Sprintf(`{"id":%d,"updated_at":"2020-01-01T00:00:00Z","f":%s}`, id, value))
				}
				_, _ = io.WriteString(rw, strings.ReplaceAll(pageOf(records...), "READ", read))
			})
			w.sync()
			w.same(c.idleChanges, w.resync(engine.Resync{}).Changed)
			isEdited.Store(true)
			w.same(max(1, c.idleChanges), w.resync(engine.Resync{}).Changed)
		})
	}
}

func TestAFieldIsNotVolatileOnWeakEvidence(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ records, edits int }{
		"two records change before each read": {records: 2, edits: 100},
		"all records change, but not always":  {records: 5, edits: 2},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, sandbox.Options{}, 5)
			w.settings["api.feed.path"] = ""
			w.things = "list = { since = '', order = 'none' }"
			w.sync()
			var reads atomic.Int64
			w.Intercept(func(rw http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
				if r.URL.Query().Get("limit") != "1" { // that only asks for the time
					n := min(reads.Add(1), int64(c.edits))
					for i := range c.records {
						id := strconv.Itoa(i + 1)
						w.Put("things", id, fields{"n": -n, "status": "new"}, sandbox.Write{At: w.Record("things", id).Stamp, Silent: true})
					}
				}
				serve(rw, r)
			})
			w.same(c.records, w.resync(engine.Resync{}).Changed)
			w.same("", w.problems())
		})
	}
}

func TestAVolatileFieldIsFoundWhereEachListHasOneRecord(t *testing.T) {
	w := newTree(t, 3, 1)
	w.SetDeviations(sandbox.Deviations{SignedURL: true})
	w.sync()
	w.same(0, w.resync(engine.Resync{Resources: []string{"tasks"}}).Changed)
	w.run(0, "verify", "tasks")
}

func TestADeclaredVolatileFieldNeedsNoWitnesses(t *testing.T) {
	w := newWorld(t, sandbox.Options{}, 1)
	w.things = "record.volatile = ['receipt_url']"
	w.SetDeviations(sandbox.Deviations{SignedURL: true})
	w.sync()
	w.same(0, w.resync(engine.Resync{}).Changed)
	w.same("", w.verify())
}

func TestARecordThatStaysListedOutranksItsGet(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"default", "last id, no time"} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, inDialect(name), 5)
			d := w.start()
			w.failWhen(404, func(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, "/things/2") })
			d.deliver(w.put("2", fields{}))
			w.await("true", "select error like '%the list still has it%' from mirror_internal.marks")
			w.mentions(w.run(1, "resync", "things", "--id", "2"), "the list still has it")
			w.expect("5", "select count(*) from mirror.things")
			w.mentions(w.run(1, "verify"), "things 2:")
		})
	}
}

func TestAClockThatIsSetBackBetweenTwoRunsLosesNothing(t *testing.T) {
	w := newWorld(t, sandbox.Options{}, 5)
	w.sync()
	// As if the provider's clock had been ten minutes ahead during that run.
	w.exec("update mirror_internal.streams set head = head + interval '10 minutes', settled = settled + interval '10 minutes'")
	w.Put("things", "1", fields{"status": "edited"}, silent)
	time.Sleep(overlap + time.Second)
	w.sync()
	w.same("", w.drift())
}

func TestVerifyAccountsForEveryRow(t *testing.T) {
	w := newWorld(t, sandbox.Options{}, 0)
	w.things = "history = true\nchildren = ['items']\nlist.query.status = 'open'"
	for _, id := range []string{"1", "2", "3"} {
		w.Put("things", id, fields{"status": "open", "items": []int{1}}, sandbox.Write{At: w.Now().Add(-time.Hour)})
	}
	w.sync()
	w.mentions(w.run(0, "verify"), "equal", "Evidence for things: the whole list")
	w.Put("things", "3", fields{"status": "closed"}, sandbox.Write{At: w.Now().Add(-time.Minute)})
	w.mentions(w.run(1, "verify"), "things 3: unlisted: its GET still returns it", "not proven")
	w.exec(`insert into mirror.things_items (_parent_id, _position, _raw) values ('stray', 1, '1');
		insert into mirror.things_history (id, _valid_from, _raw) values ('open', now(), '{}')`)
	w.mentions(w.verify(), "open extra things_history", "stray extra things_items")
}

func TestSyncRunsAnAuditThatIsDue(t *testing.T) {
	w := newWorld(t, sandbox.Options{}, 5)
	w.every("1h", "audit")
	w.sync()
	w.Delete("things", "2", silent)
	w.sync()
	w.same("2", w.drift())
	w.exec("update mirror_internal.resources set audited_at = now() - interval '2 hours'")
	time.Sleep(overlap) // a newer row is safe from a sweep's 404
	w.sync()
	w.same("", w.drift())
}

func TestFreshnessMovesOnBesideARecordThatNeverStopsChanging(t *testing.T) {
	w := newWorld(t, sandbox.Options{}, 2)
	w.every("1s", "poll")
	d := w.start()
	w.SetFaults(sandbox.Faults{Latency: 100 * time.Millisecond})
	first := time.Now()
	w.until("true", func() any {
		d.deliver(w.put("1", fields{"at": time.Now()}))
		return w.value("select fresh_as_of > $1 from mirror._status", first.Add(time.Second))
	})
}

func TestRecordsWithNoIDThatDifferOnEveryReadFailAndAddNoRows(t *testing.T) {
	w := newWorld(t, sandbox.Options{}, 5)
	w.things = "record.id = ''"
	w.settings["api.feed.path"] = ""
	w.SetDeviations(sandbox.Deviations{SignedURL: true})
	w.mentions(w.run(1, "sync"), "each read would add new rows", "record.volatile")
	w.expect("0", "select count(*) from mirror.things")

	w.things += "\nrecord.volatile = ['receipt_url']"
	w.run(0, "apply", "--yes")
	w.run(0, "sync")
	w.expect("5", "select count(*) from mirror.things")
}
