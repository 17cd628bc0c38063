package e2e

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apimirror/apimirror/api"
	"github.com/apimirror/apimirror/api/sandbox"
	engine "github.com/apimirror/apimirror/sync"
)

func TestTheSameEventTwiceIsStoredAndReadOnce(t *testing.T) {
	w := newWorld(t, sandbox.Options{}, 3)
	d := w.start()
	event := w.put("1", fields{"status": "paid"})
	d.deliver(event)
	w.await("done", "select status from mirror._events")
	before := w.Requests.Load()
	d.deliver(event, w.put("2", fields{}))
	w.await("done,done", "select string_agg(status, ',') from mirror._events")
	w.same(1, w.Requests.Load()-before)
}

func TestRefundedBeforePaidEndsRefunded(t *testing.T) {
	w := newWorld(t, sandbox.Options{}, 3)
	d := w.start()
	w.watchWrites()
	paid, refunded := w.put("1", fields{"status": "paid"}), w.put("1", fields{"status": "refunded"})
	d.deliver(refunded)
	w.converge()
	d.deliver(paid)
	w.await("0", "select dirty from mirror._status")
	w.expect("refunded", "select string_agg(raw->>'status', ',') from public.writes")
}

func TestAFloodIsVisibleAtOnceAndCostsFewRequests(t *testing.T) {
	w := newWorld(t, sandbox.Options{}, 0)
	d := w.start()
	w.SetFaults(sandbox.Faults{Latency: 50 * time.Millisecond})
	events := make([]sandbox.Event, 3000)
	for i := range events {
		events[i] = w.Put("things", strconv.Itoa(i%1000), fields{"n": i}, announced)
	}
	flood(w, d.url, append(events, events[:500]...), 32)
	w.expect("3000", "select count(*) from mirror._events")
	w.await("0", "select dirty from mirror._status")
	if w.same("", w.drift()); w.Requests.Load() > 1000 {
		t.Errorf("%d requests", w.Requests.Load())
	}
}

func TestARecordDoesNotWaitForGoodForALaterEventThatIsLost(t *testing.T) {
	for name, floodGoesOn := range map[string]bool{"the flood ends": false, "the flood goes on": true} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, sandbox.Options{}, 0)
			d := w.start()
			w.await("true", "select loaded_at is not null from mirror._status")
			events := make([]sandbox.Event, 300)
			for i := range events {
				events[i] = w.Put("things", strconv.Itoa(i), fields{"n": 1}, sandbox.Write{At: w.Now().Add(-time.Second)})
				w.Put("things", strconv.Itoa(i), fields{"n": 2}, sandbox.Write{At: w.Now().Add(100 * time.Millisecond), Silent: true})
			}
			flood(w, d.url, events, 4)
			if floodGoesOn {
				defer keepFlooding(w, d.url, events[:20])()
			}
			w.converge()
			if w.Requests.Load() > 100 {
				t.Errorf("%d requests", w.Requests.Load())
			}
		})
	}
}

func keepFlooding(w *world, url string, events []sandbox.Event) (stop func()) {
	var (
		stopped atomic.Bool
		sender  sync.WaitGroup
	)
	sender.Go(func() {
		for !stopped.Load() {
			flood(w, url, events, 2)
		}
	})
	return func() {
		stopped.Store(true)
		sender.Wait()
	}
}

func flood(w *world, url string, events []sandbox.Event, connections int) {
	var senders sync.WaitGroup
	for first := range connections {
		senders.Go(func() {
			for i := first; i < len(events); i += connections {
				if err := sandbox.Deliver(w.Context(), url, events[i]); err != nil {
					w.Error(err)
					return
				}
			}
		})
	}
	senders.Wait()
}

func randomChange(p *sandbox.Provider, random *rand.Rand, ids int, how sandbox.Write) sandbox.Event {
	id := strconv.Itoa(1 + random.IntN(ids))
	how.Truncated = random.IntN(5) == 0
	if random.IntN(6) == 0 && p.Record("things", id) != nil {
		return p.Delete("things", id, how)
	}
	return p.Put("things", id, fields{"n": random.IntN(3), "status": []string{"new", "paid", "refunded"}[random.IntN(3)]}, how)
}

func TestAnyOrderRepetitionOrLossOfHintsGivesTheSameRows(t *testing.T) {
	t.Parallel()
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			w := newWorld(t, sandbox.Options{Tick: time.Second}, 20)
			if seed > 0 { // with nothing lost, hints alone must do
				w.every("1s", "poll", "events")
			}
			d := w.start()
			w.watchWrites()
			history, courier := rand.New(rand.NewPCG(1, 1)), rand.New(rand.NewPCG(seed, 2))
			var hints []sandbox.Event
			for range 150 {
				event := randomChange(w.Provider, history, 25, announced)
				for range courier.IntN(3) + map[bool]int{true: 1}[seed == 0] {
					hints = append(hints, event)
				}
				if courier.IntN(20) == 0 {
					courier.Shuffle(len(hints), func(i, j int) { hints[i], hints[j] = hints[j], hints[i] })
					d.deliver(hints[:len(hints)/2]...)
					hints = hints[len(hints)/2:]
				}
			}
			d.deliver(hints...)
			w.converge()
			w.expect("0", stepsBack)
		})
	}
}

func TestEveryDialectConvergesThroughFaults(t *testing.T) {
	t.Parallel()
	for name, dialect := range sandbox.Dialects() {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, sandbox.Options{Dialect: &dialect, Tick: time.Second, Cap: 20, NumericIDs: len(name)%2 == 0}, 150)
			w.every("1s", "poll", "events")
			w.every("3s", "audit")
			w.SetFaults(sandbox.Faults{Errors: 0.03, Cuts: 0.03, ExpiredCursors: 0.02})
			d := w.start()
			w.same("", w.drift())
			w.watchWrites()
			random := rand.New(rand.NewPCG(3, 4))
			for range 80 {
				if event := randomChange(w.Provider, random, 170, sandbox.Write{Silent: random.IntN(4) == 0}); random.IntN(2) == 0 {
					d.deliver(event)
				}
				time.Sleep(15 * time.Millisecond)
			}
			w.converge()
			w.expect("0", stepsBack)
			w.SetFaults(sandbox.Faults{})
			w.await("(0,0)", "select (dirty, failed) from mirror._status")
			w.same("", w.verify())
		})
	}
}

func TestADeleteInTheMiddleOfAnOffsetWalkHidesNothing(t *testing.T) {
	dialect := api.DefaultDialect()
	dialect.List.Paging, dialect.List.Order, dialect.List.Since, dialect.Get.Path = api.PagingOffset, api.OrderNone, "", ""
	w := newWorld(t, sandbox.Options{Dialect: &dialect, Cap: 10}, 100)
	var next atomic.Int32
	w.Intercept(func(rw http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		if offset, _ := strconv.Atoi(r.FormValue("offset")); offset > 30 && next.Load() < 15 {
			for range 3 { // the newest come first, so these have been read
				w.Delete("things", fmt.Sprint(101-next.Add(1)), silent)
			}
		}
		serve(rw, r)
	})
	w.sync()
	w.expect("85", "select count(*) from mirror.things where id::int <= 85")
	w.resync(engine.Resync{})
	w.same("", w.drift())
}

func TestALateCommitAndATieAreFoundByPollsAlone(t *testing.T) {
	w := newWorld(t, sandbox.Options{Tick: time.Second, ClockAhead: -time.Hour}, 3)
	w.settings["schedule.overlap"] = "20s"
	w.sync()
	began := sandbox.Write{At: w.Now().Add(-5 * time.Second), Silent: true}
	w.Put("things", "tied", fields{"n": 1}, began)
	w.Put("things", "later", fields{}, silent)
	w.every("1s", "poll")
	w.start()
	w.converge()
	w.Put("things", "tied", fields{"n": 2}, began)
	w.Put("things", "late", fields{}, began)
	w.converge()
}

func TestAGapInTheFeedStartsASweep(t *testing.T) {
	w := newWorld(t, sandbox.Options{}, 5)
	w.every("1h", "events")
	w.sync()
	w.Delete("things", "2", silent)
	w.exec("update mirror_internal.streams set settled = now() - interval '40 days', head = now() - interval '40 days' where resource = ''")
	w.sync()
	w.start()
	w.converge()
}

func TestAProxyThatAnswers404ToEverythingDeletesNothing(t *testing.T) {
	w := newWorld(t, sandbox.Options{}, 5)
	d := w.start()
	w.watchWrites()
	w.failWhen(404, func(*http.Request) bool { return true })
	d.deliver(w.put("1", fields{}), w.put("new", fields{}))
	w.await("true", "select error like '%404%' from mirror._status")
	time.Sleep(2 * overlap)
	w.Intercept(nil)
	w.converge()
	w.expect("0", "select count(*) from public.writes where op = 'DELETE'")
}

func TestARecordThatCannotBeStoredFailsAlone(t *testing.T) {
	w := newWorld(t, sandbox.Options{}, 50)
	w.Put("things", "overflow", fields{"n": json.RawMessage("1e999999"), "note": "SECRET"}, silent)
	w.Put("things", "undated", fields{"updated_at": nil}, silent)
	w.Put("things", "odd", fields{"text": json.RawMessage(`"a\u0000\ud83d"`), "n": json.RawMessage("123456789012345678901234567890")}, silent)
	reports, err := w.trySync()
	w.must(err)
	w.same(2, reports[0].Failed)
	w.expect("(a\uFFFD\uFFFD,123456789012345678901234567890)", "select (text, n) from mirror.things where id = 'odd'")
	w.expect("overflow undated", "select string_agg(id, ' ' order by id) from mirror._failures where error not like '%999%'")
	w.expect("51", "select rows from mirror._status")
	for _, id := range []string{"overflow", "undated", "odd"} {
		w.put(id, fields{})
	}
	w.sync()
	w.same("", w.drift())
}

func TestARecordTwiceInAPageIsStoredOnce(t *testing.T) {
	w := newWorld(t, sandbox.Options{}, 0)
	w.Intercept(func(rw http.ResponseWriter, _ *http.Request, _ http.HandlerFunc) {
		_, _ = fmt.Fprint(rw, `{"has_more":false,"data":[{"id":"a","updated_at":"2020-01-01T00:00:00Z","n":1},{"id":"a","updated_at":"2020-01-02T00:00:00Z","n":2}]}`)
	})
	w.sync()
	w.expect("2", "select n from mirror.things")
}

func TestAWrongGetPathDeletesNothingAndIsNamed(t *testing.T) {
	w := newWorld(t, sandbox.Options{}, 3)
	w.settings["api.get.path"], w.settings["retry.first_delay"] = "/public/v1/thing/{id}", "1ms"
	w.start().deliver(w.put("1", fields{}))
	w.until(true, func() any { return strings.Contains(w.value("select error from mirror._failures"), "get.path") })
	w.expect("3", "select count(*) from mirror.things")
	w.put("new", fields{})
	w.mentions(w.run(1, "verify"), "get.path")
}
