package e2e

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/apimirror/apimirror/api"
	"github.com/apimirror/apimirror/api/probe"
	"github.com/apimirror/apimirror/api/sandbox"
	engine "github.com/apimirror/apimirror/sync"
)

func shapedWorld(t *testing.T, shape string, records int, change func(*api.List)) *world {
	options := sandbox.Shapes()[shape]
	options.Dialect.List.Size = 20
	change(&options.Dialect.List)
	w := newWorld(t, options, records)
	w.settings["api.feed.path"] = ""
	w.settings["schedule.overlap"] = "1s"
	return w
}

// paid syncs, and counts the requests that got no 304.
func (w *world) paid() int64 {
	w.Helper()
	before := w.NotModified.Load()
	return w.cost() - (w.NotModified.Load() - before)
}

func TestUnchangedPagesAreNotReadAgain(t *testing.T) {
	// Numbered pages overlap, so one record can be on two of them.
	for paging, limit := range map[string]int64{api.PagingLink: 10, api.PagingOffset: 6, api.PagingCursor: 5, api.PagingLastID: 5} {
		t.Run(paging, func(t *testing.T) {
			w := shapedWorld(t, "pages with ETags", 193, func(l *api.List) { l.Paging, l.Items = paging, "data" })
			w.settings["api.concurrency"] = 1 // so that no page is asked for ahead
			w.things = `exclude = ["status"]`
			w.sync()
			w.atMost(2, w.paid())
			w.expect("0", "select count(*) from mirror_internal.tags where tag::text ~ 'status|new'")
			audited := w.value("select audited_at from mirror._status")

			w.Put("things", "100", fields{"n": -1}, silent)
			w.exec("delete from mirror.things where id = '150'; update mirror.things set n = 0 where id = '30'")
			w.atMost(limit, w.paid())
			w.expect("(193,-1,29)", "select (count(*), min(n), min(n) filter (where id = '30')) from mirror.things")
			w.Delete("things", "2", silent)
			w.paid()
			w.expect("192", "select count(*) from mirror.things")
			w.expect(audited, "select audited_at from mirror._status")

			before := w.NotModified.Load()
			w.resync(engine.Resync{})
			w.same("", w.verify())
			w.same(before, w.NotModified.Load())
		})
	}
}

func TestAFullLastPageIsReadAgainWhateverItsETag(t *testing.T) {
	w := shapedWorld(t, "pages with ETags", 0, func(l *api.List) { l.Order = api.OrderUpdated }) // so that a new record comes last
	w.Seed("things", 20, func(i int) (fields, time.Time) { return fields{"n": i}, w.Now().Add(-time.Hour) })
	w.sync()
	w.Put("things", "21", fields{}, silent)
	w.sync()
	w.same("", w.drift())
}

func TestNestedListsHaveETagsOfTheirOwn(t *testing.T) {
	w := shapedWorld(t, "pages with ETags", 8, func(*api.List) {})
	for _, id := range []string{"1", "2", "3"} {
		w.Put("things/"+id+"/notes", "a", fields{"of": id}, silent)
	}
	w.things = "[resources.notes]\nparent = 'things'\nlist.path = '/public/v1/things/{parent.id}/notes'\npoll = '@every 1m'"
	w.sync()
	w.atMost(1, w.paid())
	w.Put("things/2/notes", "b", fields{"of": "2"}, silent)
	w.atMost(4, w.paid())
	w.expect("1a 2a 2b 3a", "select string_agg(_parent_id || id, ' ' order by _parent_id, id) from mirror.notes")
}

func TestAThinItemThatHasNotMovedNeedsNoGet(t *testing.T) {
	dialect := sandbox.Dialects()["thin"]
	dialect.List.Since = ""
	w := newWorld(t, sandbox.Options{Dialect: &dialect}, 60)
	w.settings["api.feed.path"] = ""
	w.sync()
	w.Put("things", "7", fields{"n": -1}, silent)
	w.exec("delete from mirror.things where id = '9'")
	w.atMost(4, w.cost())
	w.same("", w.drift())

	w.Put("things", "8", fields{"n": -2}, sandbox.Write{At: w.Record("things", "8").Stamp, Silent: true})
	w.every("1s", "audit")
	w.cost()
	w.same("", w.drift())
}

func TestAThinItemWhoseTimeIsNotSettledGetsItsGet(t *testing.T) {
	dialect := sandbox.Dialects()["thin"]
	w := newWorld(t, sandbox.Options{Dialect: &dialect}, 3)
	w.settings["api.feed.path"] = ""
	w.settings["schedule.overlap"] = "1m"
	sameTime := sandbox.Write{At: w.Now(), Silent: true}
	for n := range 2 {
		w.Put("things", "1", fields{"n": n}, sameTime)
		w.sync()
		w.same("", w.drift())
	}
}

func TestProcessesShareOneBudget(t *testing.T) {
	w := newWorld(t, sandbox.Options{}, 3)
	w.settings["api.budget"] = "1000/hour"
	for range 2 {
		w.run(0, "sync")
	}
	w.expect(fmt.Sprint(w.Requests.Load()), "select sum(requests) from mirror_internal.spending where account = ''")

	w.exec("update mirror_internal.spending set requests = 1000")
	before := w.Requests.Load()
	w.command("run").spawn().ready().deliver(w.put("1", fields{"n": 9}))
	w.await("1", "select count(*) from mirror_internal.marks where leased_by is not null")
	w.mentions(w.command("status").spawn().stdoutAtEnd(), "1000/hour")
	w.same(before, w.Requests.Load())
}

func TestAPollOfANewestFirstListStopsAtWhatItKnows(t *testing.T) {
	w := shapedWorld(t, "newest change first", 400, func(*api.List) {})
	w.sync()
	for _, id := range strings.Fields("1 2 3 200 401") {
		w.Put("things", id, fields{"n": -1}, silent)
	}
	w.atMost(2, w.cost())
	w.same("", w.drift())
}

func TestAListThatIsNotNewestFirstIsReadWhole(t *testing.T) {
	w := shapedWorld(t, "newest change first", 100, func(l *api.List) { l.Order = api.OrderUpdated })
	w.things = `list.order = "updated_desc"`
	w.sync()
	w.Put("things", "50", fields{"n": -1}, silent)
	w.sync()
	w.same("", w.drift())
	w.mentions(w.problems(), "unordered_list")
}

func TestALoadInPiecesResumes(t *testing.T) {
	for name, change := range map[string]func(*api.List){
		"by its range":  func(*api.List) {},
		"by its bounds": func(l *api.List) { l.Range, l.Since, l.Until = api.Range{}, "since", "until" },
	} {
		t.Run(name, func(t *testing.T) {
			w := shapedWorld(t, "range of creation times", 2003, change)
			w.settings["api.concurrency"] = 2
			w.SetFaults(sandbox.Faults{Latency: 15 * time.Millisecond})
			var requests atomic.Int64
			w.failWhen(http.StatusForbidden, func(*http.Request) bool { return requests.Add(1) > 110 })
			if _, err := w.trySync(); err == nil {
				t.Fatal("the load was not interrupted")
			}
			w.Intercept(nil)
			w.atMost(90, w.cost())
			w.same("", w.drift())
		})
	}
}

func TestARangeThatTheAPIIgnoresOnlyCostsTime(t *testing.T) {
	w := shapedWorld(t, "range of creation times", 300, func(*api.List) {})
	w.things = `list.range = { from = "after", before = "before" }`
	w.sync()
	w.same("", w.drift())
	w.mentions(w.problems(), "range_fails")
}

func TestCountingByAPathOfItsOwn(t *testing.T) {
	w := countedWorld(t, 2000, func(l *api.List) { l.CountPath = "{list}/count" })
	w.sync()
	w.Delete("things", "777", silent)
	w.atMost(25, w.cost())
	w.same("", w.drift())
}

func TestByDefaultALongListWithNoBoundIsPolledLessOften(t *testing.T) {
	w := shapedWorld(t, "range of creation times", 190, func(*api.List) {})
	delete(w.settings, "schedule.poll")
	w.sync()
	w.start()
	const pollsAgain = "update mirror_internal.jobs set due_at = now() where kind = 'poll' and resource = 'things'"
	const hasPolled = "select bool_and(holder is null and due_at > now()) from mirror_internal.jobs where kind = 'poll' and resource = 'things'"
	w.await("true", hasPolled)
	w.expect("00:25:02", "select stale_after from mirror_internal.resources")
	before := w.Requests.Load()
	w.exec("update mirror_internal.streams set swept_at = now() - interval '9 minutes'; " + pollsAgain)
	w.await("true", hasPolled)
	w.same(before, w.Requests.Load())

	w.Put("things", "5", fields{"n": -1}, silent)
	w.exec("update mirror_internal.streams set swept_at = now() - interval '10 minutes'; " + pollsAgain)
	w.converge()
}

func TestCheckEstimatesTheRequests(t *testing.T) {
	w := countedWorld(t, 4000, func(*api.List) {})
	w.every("1m", "poll")
	w.every("24h", "audit")
	w.settings["api.budget"] = "100/day"
	e, _ := w.engine()
	var said string
	e.Check(t.Context(), e.Names(), false, func(_ string, f probe.Finding) { said += f.Grade.String() + " " + f.Text + "\n" })
	w.mentions(said, "the first load takes about 200, and an idle day about 1928", "warn the first load passes", "2 days", "warn an idle day passes")
}

func TestTheStatusShowsWhatEachResourceHasSpent(t *testing.T) {
	w := newWorld(t, inDialect("thin"), 3)
	w.settings["api.budget"] = "100/day"
	w.run(0, "sync")
	spent := gjson.Get(w.run(0, "status", "--json"), "spent.resources.0")
	w.same("things", spent.Get("resource"))
	w.same(w.Requests.Load(), spent.Get("requests"))
	w.mentions(w.run(0, "status"), "full read  requests", fmt.Sprintf(" %d\n", w.Requests.Load()))
}

func TestABurstIsListedOnlyAsFarAsItsEventsReach(t *testing.T) {
	w := countedWorld(t, 1000, func(l *api.List) { l.Total = "" })
	w.sync()
	var events []sandbox.Event
	for i := range 1000 {
		at := w.Now().Add(-time.Hour).Add(time.Duration(i) * time.Second)
		events = append(events, w.Put("things", strconv.Itoa(i+1), fields{"n": -1}, sandbox.Write{At: at}))
	}
	d := w.start()
	w.SetFaults(sandbox.Faults{Latency: 100 * time.Millisecond}) // so that marks gather
	d.deliver(events[:60]...)
	w.await("(0,t)", "select (dirty, (select count(*) >= 60 from mirror.things where n = -1)) from mirror._status")
	w.expect("true", "select count(*) < 150 from mirror.things where n = -1")
}

func TestAnInterruptedPollDoesNotStandForASweepThatWasAskedFor(t *testing.T) {
	dialect := sandbox.Dialects()["thin"]
	dialect.List.Since = ""
	w := newWorld(t, sandbox.Options{Dialect: &dialect}, 10)
	w.settings["api.feed.path"] = ""
	w.sync()
	w.failWhen(http.StatusForbidden, func(*http.Request) bool { return true })
	if _, err := w.trySync(); err == nil {
		t.Fatal("the poll was not interrupted")
	}
	w.Intercept(nil)
	w.Put("things", "8", fields{"n": -2}, sandbox.Write{At: w.Record("things", "8").Stamp, Silent: true})
	w.things = `get.query.expand = "all"`
	w.sync()
	w.same("", w.drift())
}

func TestALoadNoticesAListThatIsOnlyAtFirstNewestFirst(t *testing.T) {
	w := shapedWorld(t, "newest change first", 100, func(l *api.List) { l.Order = api.OrderNone }) // newest created first
	for _, id := range strings.Fields("5 15 25 35") {
		w.Put("things", id, fields{"n": -1}, silent)
	}
	w.things = `list.order = "updated_desc"`
	w.sync()
	w.Put("things", "10", fields{"n": -1}, silent)
	w.sync()
	w.same("", w.drift())
}

func TestEachAccountHasItsOwnETagsAndPause(t *testing.T) {
	c := newCustomers(t)
	options := sandbox.Shapes()["pages with ETags"]
	options.Dialect.List.Size = 20
	for name, records := range map[string]int{"ana": 7, "zebedee": 53} {
		p := sandbox.New(options, "things")
		p.Seed("things", records, func(int) (fields, time.Time) { return fields{"owner": name}, p.Now().Add(-time.Hour) })
		c.providers[name] = p
	}
	c.settings["api.list"], c.settings["api.feed.path"] = options.Dialect.List, ""
	delete(c.settings, "schedule.poll")
	c.turnAccountsOn()
	c.add("ana", "zebedee")
	c.run(0, "sync")
	c.providers["ana"].Put("things", "8", fields{"owner": "ana"}, silent)
	c.run(0, "sync")
	c.expect("ana:ana zebedee:zebedee 61", ownersSQL)
	c.same(0, c.providers["ana"].NotModified.Load())
	c.same(true, c.providers["zebedee"].NotModified.Load() >= 3)

	e, _ := c.engine()
	c.must(e.Prepare(t.Context()))
	c.must(e.Store.Table("things").Streams.WantRestedPolls(t.Context(), 20, 0))
	c.expect("ana", "select string_agg(account, ' ') from mirror_internal.tasks where kind = 'poll'")
	c.run(0, "account", "remove", "zebedee", "--yes")
	c.same(false, strings.Contains(c.dump(), "zebedee"))
}

func TestABurstOnAListThatComesNewestFirstIsListedToo(t *testing.T) {
	w := shapedWorld(t, "newest change first", 1000, func(*api.List) {})
	d := w.start()
	w.converge()
	w.SetFaults(sandbox.Faults{Latency: 100 * time.Millisecond}) // so that marks gather
	events := make([]sandbox.Event, 300)
	for i := range events {
		events[i] = w.Put("things", strconv.Itoa(i+1), fields{"n": -1}, announced)
	}
	before := w.Requests.Load()
	flood(w, d.url, events, 16)
	w.converge()
	if requests := w.Requests.Load() - before; requests > 150 {
		t.Errorf("%d requests", requests)
	}
}
