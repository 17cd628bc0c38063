package e2e

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"syscall"
	"testing"
	"time"

	standard "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/tidwall/gjson"

	"github.com/apimirror/apimirror/api/sandbox"
	engine "github.com/apimirror/apimirror/sync"
)

func (w *world) action(name, url, rest string) {
	w.things += fmt.Sprintf("\n[[actions]]\nname = %q\nresource = 'things'\nurl = %q\n%s\n", name, url, rest)
}

const whenPaid = `when = "status = 'paid'"`

// calls lists the accepted calls as "id:status".
func (r *receiver) calls() any {
	var calls []string
	for _, p := range r.all() {
		if p.accepted {
			calls = append(calls, gjson.Get(p.body, "id").Str+":"+gjson.Get(p.body, "record.status").Str)
		}
	}
	return strings.Join(calls, " ")
}

const unfinishedCalls = "select count(*) from mirror_internal.calls where due_at is not null"

func TestActionsFireForTransitionsChangesAndDeletesButNotForOldRows(t *testing.T) {
	w := newWorld(t, sandbox.Options{}, 3)
	w.put("old", fields{"status": "paid"})
	paid, changed, deleted := w.receiver(), w.receiver(), w.receiver()
	w.action("paid", paid.url, whenPaid)
	w.action("changed", changed.url, `on = "change"`)
	w.action("deleted", deleted.url, `on = "delete"`)
	d := w.start()
	for i, status := range []string{"paid", "paid", "refunded", "paid"} {
		d.deliver(w.put("1", fields{"status": status, "n": i}))
		w.converge()
		w.await("0", unfinishedCalls)
	}
	d.deliver(w.Delete("things", "1", announced))
	w.until("1:paid", deleted.calls)
	w.exec("update mirror.things set _raw = _raw || '{\"status\":\"new\"}' where id = 'old'")
	w.resync(engine.Resync{})
	w.await("0", unfinishedCalls)
	w.same("1:paid 1:paid", paid.calls())
	w.same("1:paid 1:paid 1:refunded 1:paid", changed.calls())

	verifier, err := standard.NewWebhook(sandbox.Secret)
	w.must(err)
	w.must(verifier.Verify([]byte(paid.all()[0].body), paid.all()[0].header))
	w.mentions(w.run(0, "action", "paid", "--test"), "old", "1 row ")
	w.same(true, gjson.Get(paid.all()[2].body, "test").Bool())
}

func TestARefundCancelsAWaitingCallAndAFailedOneKeepsItsID(t *testing.T) {
	w := newWorld(t, sandbox.Options{}, 3)
	shop, other := w.receiver(), w.receiver()
	hung := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-t.Context().Done() }))
	t.Cleanup(hung.Close)
	shop.answer(http.StatusFound)
	w.settings["retry.first_delay"] = "5ms"
	w.action("shop", shop.url, whenPaid)
	w.action("hung", hung.URL, whenPaid)
	w.action("other", other.url, whenPaid)
	d := w.start()
	d.deliver(w.put("1", fields{"status": "paid"}), w.put("2", fields{"status": "paid"}))
	const states = "select string_agg(status || attempts, ' ' order by record_id) from mirror._actions where name = 'shop'"
	w.await("failed6 failed6", states)
	w.same(2, len(other.all()))
	w.mentions(w.run(1, "status"), "shop has failed 2 calls", "302")
	d.deliver(w.put("1", fields{"status": "refunded"}))
	w.await("cancelled6 failed6", states)
	shop.answer(200)
	w.run(0, "retry")
	w.until("2:paid", shop.calls)
	for _, p := range shop.all() {
		w.expect(p.header.Get("Webhook-Id"), "select webhook_id from mirror._actions where name = 'shop' and record_id = $1", gjson.Get(p.body, "id").Str)
	}
}

func TestATemplateEncodesValuesAndSecretsComeFromTheEnvironment(t *testing.T) {
	w := newWorld(t, sandbox.Options{}, 0) // the table has no columns yet
	chat := w.receiver()
	w.env["APIMIRROR_CHAT_URL"], w.env["CHAT_TOKEN_FILE"] = chat.url, w.file("token", "\uFEFFs3cret\r\n")
	w.action("chat", "${APIMIRROR_CHAT_URL}", whenPaid+`
		headers = { Authorization = "Bearer ${CHAT_TOKEN}" }
		body = '{"text":"{{record.name}} paid {{record.n}}","who":{{record.name}},"more":{"none":{{record.x}}}}'`)
	w.start().deliver(w.put("1", fields{"status": "paid", "name": `","x":"{{id}}\`, "n": 1.5}))
	w.until(1, func() any { return len(chat.all()) })
	w.same(`{"text":"\",\"x\":\"{{id}}\\ paid 1.5","who":"\",\"x\":\"{{id}}\\","more":{"none":null}}`, chat.all()[0].body)
	w.same("Bearer s3cret", chat.all()[0].header.Get("Authorization"))
}

func TestABadConditionIsNamedAndNeverStopsTheMirror(t *testing.T) {
	w := newWorld(t, sandbox.Options{}, 3)
	shop := w.receiver()
	w.action("a", shop.url, `when = "stauts = 'paid'"`)
	w.mentions(w.run(1, "check"), "stauts") // before there is a table
	w.things = ""
	w.sync()
	for condition, want := range map[string]string{"stauts = 'paid'": "stauts", "status = = 1": "syntax error", "true)) end; delete from things; --": "action a"} {
		w.things = ""
		w.action("a", shop.url, fmt.Sprintf("when = %q", condition))
		w.mentions(w.run(2, "run")+w.run(2, "sync"), want)
	}
	w.things = ""
	w.exec("create function public.wipe() returns boolean language sql as 'delete from mirror.things returning true'")
	w.action("a", shop.url, `when = "100 / n > 10"`)
	w.action("writer", shop.url, `when = "case when n = 5 then wipe() end"`)
	d := w.start()
	d.deliver(w.put("zero", fields{"n": 0}), w.put("five", fields{"n": 5}))
	w.until("five:", shop.calls)
	w.await("a zero,writer five", "select string_agg(name || ' ' || record_id, ',' order by name) from mirror._actions where status = 'failed'")

	d.deliver(w.put("text", fields{"n": "many"}))
	w.until(true, func() any { return strings.Contains(w.problems(), "broken_condition") })
	d.stop()
	w.start().deliver(w.put("after", fields{}))
	w.converge()
}

func TestNoPaidRecordIsMissedThroughKills(t *testing.T) {
	w := newWorld(t, sandbox.Options{}, 1)
	shop, random := w.receiver(), rand.New(rand.NewPCG(9, 9))
	w.every("1s", "poll")
	w.action("paid", shop.url, whenPaid)
	p := w.command("run").spawn()
	p.ready()
	w.converge()
	w.exec(`create table public.refunds (id text, at timestamptz default clock_timestamp());
		create function public.note() returns trigger language plpgsql as 'begin insert into public.refunds values (new.id); return null; end';
		create trigger note after insert or update on mirror.things for each row when (new._raw->>'status' = 'refunded') execute function public.note()`)
	states := map[string]int{}
	for step := range 500 {
		id := fmt.Sprint("p", step/4+random.IntN(20))
		if states[id] < 2 || states[id] == 2 && random.IntN(3) == 0 {
			_ = sandbox.Deliver(t.Context(), p.logged(webhookURL), w.put(id, fields{"status": []string{"pending", "paid", "refunded"}[states[id]]})) // polls cover a loss
			states[id]++
		}
		shop.answer([]int{200, 200, 200, 500}[random.IntN(4)])
		if time.Sleep(10 * time.Millisecond); random.IntN(50) == 0 {
			p.end(syscall.SIGKILL)
			w.exec("delete from mirror_internal.processes") // saves waiting for its leases
			p = w.command("run").spawn()
		}
	}
	shop.answer(200)
	w.converge()
	w.run(0, "retry")
	w.await("0", unfinishedCalls)

	ids, announced := map[string]string{}, map[string]bool{}
	for _, call := range shop.all() {
		id := gjson.Get(call.body, "id").Str
		if earlier, repeat := ids[id]; repeat {
			w.same(earlier, call.header.Get("Webhook-Id"))
		}
		ids[id], announced[id] = call.header.Get("Webhook-Id"), announced[id] || call.accepted
		w.expect("0", "select count(*) from public.refunds where id = $1 and at < $2", id, call.at.Add(-2*time.Second)) // the time for a call in flight
	}
	for id, state := range states {
		if state == 2 && !announced[id] || state == 1 && ids[id] != "" {
			t.Errorf("%s ended in state %d, and was announced: %v", id, state, announced[id])
		}
	}
}
