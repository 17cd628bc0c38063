package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apimirror/apimirror/api/sandbox"
	engine "github.com/apimirror/apimirror/sync"
)

func TestRevealingAFieldFiresNothingAndHidesNoChange(t *testing.T) {
	w := newWorld(t, inDialect("last id, no time"), 3)
	w.put("1", fields{"note": "a"})
	w.put("2", fields{"note": "b"})
	changed := w.receiver()
	w.things = "exclude = ['note']\n"
	w.action("changed", changed.url, `on = "change"`)
	w.sync()
	w.things = strings.Replace(w.things, "exclude = ['note']", "", 1)
	w.apply(false)
	w.put("2", fields{"note": "b", "status": "paid"})
	w.sync()
	w.expect("a", "select note from mirror.things where id = '1'")
	w.put("3", fields{"status": "new", "n": 2, "note": "c"})
	w.sync()
	w.same("2:paid 3:new", changed.calls())
}

func TestPuttingBackARowThatWasDeletedByHandFiresNothing(t *testing.T) {
	w := newWorld(t, sandbox.Options{}, 3)
	paid, changed := w.receiver(), w.receiver()
	w.action("paid", paid.url, whenPaid)
	w.action("changed", changed.url, `on = "change"`)
	w.sync()
	w.put("1", fields{"status": "paid"})
	w.sync()
	for _, repair := range []func(){w.sync, func() { w.resync(engine.Resync{}) }, func() { w.resync(engine.Resync{ID: "1"}) }} {
		w.exec("delete from mirror.things where id = '1'")
		repair()
		w.same("", w.drift())
	}
	w.exec("drop table mirror.things")
	w.put("1", fields{"status": "paid", "n": 2})
	w.put("2", fields{"status": "paid"})
	w.sync()
	w.same("1:paid 2:paid", paid.calls())
	w.same(3, len(changed.all()))
}

func TestRefillingAnEmptiedTableFiresNothingForOldRows(t *testing.T) {
	w := newWorld(t, inDialect("last id, no time"), 3)
	shop := w.receiver()
	w.action("new", shop.url, `when = "status = 'new'"`)
	w.sync()
	w.exec("truncate mirror.things")
	w.resync(engine.Resync{})
	w.put("4", fields{"status": "new"})
	w.resync(engine.Resync{})
	w.same("4:new", shop.calls())
}

func TestAnEditedConditionForgetsWhatSatisfiedTheOldOne(t *testing.T) {
	w := newWorld(t, sandbox.Options{}, 3)
	shop := w.receiver()
	w.action("a", shop.url, whenPaid)
	w.sync()
	w.put("1", fields{"status": "paid"})
	w.sync()
	w.things = strings.Replace(w.things, "paid", "shipped", 1)
	w.exec("truncate mirror.things")
	w.put("1", fields{"status": "shipped"})
	w.sync()
	w.same("1:paid 1:shipped", shop.calls())
}

func TestAChangeThatTheConditionFailedOnIsJudgedAgainBeforeTheNext(t *testing.T) {
	w := newWorld(t, sandbox.Options{}, 3)
	w.exec("create table public.limits as select 0 as lowest")
	shop := w.receiver()
	w.action("paid", shop.url, `when = "status = 'paid' and n >= (select lowest from limits)"`)
	d := w.start()
	w.exec("insert into public.limits values (1)")
	d.deliver(w.put("1", fields{"status": "paid", "n": 1}))
	w.await("failed", "select status from mirror._actions")
	w.exec("delete from public.limits where lowest = 1")
	d.deliver(w.put("1", fields{"status": "paid", "n": 2}))
	w.await("done", "select status from mirror._actions")
	w.same("1:paid", shop.calls())
}

func TestALockedTableUsesUpNoAttemptOfACall(t *testing.T) {
	w := newWorld(t, sandbox.Options{}, 3)
	shop := w.receiver()
	shop.answer(500)
	w.settings["retry.first_delay"] = "1s"
	w.action("paid", shop.url, whenPaid)
	w.start().deliver(w.put("1", fields{"status": "paid"}))
	w.await("true", "select attempts > 0 from mirror._actions")
	lock := w.db.MustBegin()
	lock.MustExec("lock table mirror.things")
	w.until(true, func() any { return strings.Contains(w.log.String(), "lock timeout") })
	w.expect("(pending,t)", "select (status, error like '%500%') from mirror._actions")
	w.must(lock.Rollback())
}

func TestALongLineOfCallsGoesOutInOrder(t *testing.T) {
	w := newWorld(t, sandbox.Options{}, 3)
	shop := w.receiver()
	shop.answer(500)
	w.settings["retry.first_delay"] = "1h"
	w.action("changed", shop.url, `on = "change"`)
	d := w.start()
	var want []string
	for i := range 40 {
		d.deliver(w.put("1", fields{"status": fmt.Sprint(i)}))
		w.converge()
		want = append(want, fmt.Sprint("1:", i))
	}
	w.await("0", "select count(*) from mirror_internal.calls where due_at <= now()")
	shop.answer(200)
	began := time.Now()
	w.run(0, "retry")
	w.until(strings.Join(want, " "), shop.calls)
	w.await("0", unfinishedCalls) // the last one is recorded after it has arrived
	w.expect("0", "select count(*) from mirror._actions where attempts <> 1 or finished_at < $1", began)
}

func TestACallThatWasGivenUpIsNotRetriedAfterALaterOne(t *testing.T) {
	w := newWorld(t, sandbox.Options{}, 3)
	shop := w.receiver()
	shop.answer(500)
	w.settings["retry.first_delay"] = "2ms"
	w.action("changed", shop.url, `on = "change"`)
	d := w.start()
	d.deliver(w.put("1", fields{"status": "paid"}))
	w.await("failed", "select status from mirror._actions")
	w.exec("update mirror_internal.calls set failed_at = now() - interval '73 hours', due_at = now()")
	w.await("0", unfinishedCalls)
	shop.answer(200)
	d.deliver(w.put("1", fields{"status": "refunded"}))
	w.await("cancelled done", "select string_agg(status, ' ' order by queued_at) from mirror._actions")
}

func TestACallThatIsRetriedWhileALaterOneIsOnItsWayIsCancelled(t *testing.T) {
	w := newWorld(t, sandbox.Options{}, 3)
	arrived, answer := make(chan struct{}, 1), make(chan struct{})
	shop := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		arrived <- struct{}{}
		<-answer
	}))
	t.Cleanup(shop.Close)
	w.action("changed", shop.URL, `on = "change"`)
	d := w.start()
	w.exec(`insert into mirror_internal.calls (name, key, judged, status, raw, due_at, failed_at)
		values ('changed', '1', true, 'failed', '{}', null, now() - interval '73 hours')`)
	d.deliver(w.put("1", fields{"status": "refunded"}))
	<-arrived
	w.run(0, "retry")
	close(answer)
	w.await("0", unfinishedCalls)
	w.expect("cancelled done", "select string_agg(status, ' ' order by queued_at) from mirror._actions")
}

func TestADeleteCallThatWaitsIsCancelledWhenItsRecordIsBack(t *testing.T) {
	w := newWorld(t, sandbox.Options{}, 3)
	shop := w.receiver()
	shop.answer(500)
	w.settings["retry.first_delay"] = "1h"
	w.action("deleted", shop.url, `on = "delete"`)
	d := w.start()
	d.deliver(w.Delete("things", "1", announced))
	w.await("1", "select attempts from mirror._actions")
	d.deliver(w.put("1", fields{"status": "back"}))
	w.converge()
	shop.answer(200)
	w.exec("update mirror_internal.calls set due_at = now()")
	w.await("cancelled", "select status from mirror._actions")
	w.same(1, len(shop.all()))
}

func TestAMatchWaitsForAnEventThatHasComeForItsRecord(t *testing.T) {
	w := newWorld(t, sandbox.Options{}, 3)
	shop := w.receiver()
	w.action("paid", shop.url, whenPaid)
	d := w.start()
	var gets atomic.Int32
	w.Intercept(func(rw http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		if gets.Add(1) == 2 { // the refund is read only once the call for "paid" has had its turn
			w.await("true", "select count(*) > 0 from mirror_internal.calls where judged and (due_at > queued_at or attempts > 0)")
		}
		serve(rw, r) // the server sends it when this function returns
		if gets.Load() == 1 {
			d.deliver(w.put("1", fields{"status": "refunded"}))
		}
	})
	d.deliver(w.put("1", fields{"status": "paid"}))
	w.await("true", "select count(*) = 1 and count(finished_at) = 1 from mirror._actions")
	w.same("", shop.calls())
}

func TestEachFailingActionHasItsOwnAlert(t *testing.T) {
	w := newWorld(t, sandbox.Options{}, 3)
	shop, alerts := w.receiver(), w.receiver()
	shop.answer(500)
	w.settings["alerts.url"], w.settings["retry.first_delay"] = alerts.url, "2ms"
	w.action("first", shop.url, whenPaid)
	w.action("second", shop.url, `when = "status = 'refunded'"`)
	d := w.start()
	d.deliver(w.put("1", fields{"status": "paid"}))
	w.until("failed_calls", alerts.kinds)
	d.deliver(w.put("2", fields{"status": "refunded"}))
	w.until("failed_calls,failed_calls", alerts.kinds)
}
