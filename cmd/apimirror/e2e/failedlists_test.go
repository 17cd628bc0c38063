package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/apimirror/apimirror/api/sandbox"
)

func TestFailedListsAreNotCalledRecords(t *testing.T) {
	w := newWorld(t, sandbox.Options{}, 3)
	w.things = refunds
	alerts := w.receiver()
	w.settings["alerts.url"] = alerts.url
	w.settings["retry.first_delay"] = "1h"
	w.Put("things/3/refunds", "a", fields{"updated_at": nil}, silent)
	w.failWhen(http.StatusBadRequest, func(r *http.Request) bool {
		return strings.HasSuffix(r.URL.Path, "/1/refunds") || strings.HasSuffix(r.URL.Path, "/2/refunds")
	})
	w.mentions(w.run(1, "sync"), "1 record and 2 lists of refunds failed")

	w.exec("update mirror_internal.tasks set failed_at = now() where error <> ''; delete from mirror_internal.marks; delete from mirror_internal.alerts")
	w.mentions(w.run(1, "status"), "Problem: 2 lists of refunds failed", "the list under 1 ")
	w.same("[true,true]", gjson.Get(w.run(1, "status", "--json"), "failures.#.list").Raw)
	w.run(1, "sync")
	posts := alerts.all()
	w.mentions(posts[len(posts)-1].body, "2 lists of refunds failed")
	w.mentions(w.run(0, "retry"), "Queued 1 record, 2 lists and 0 calls")
}

func TestAnAccountsFailedListIsNotCalledARecord(t *testing.T) {
	c := newCustomers(t, "ana", "bo")
	c.turnAccountsOn()
	c.add("ana", "bo")
	c.run(0, "sync")
	c.exec(`insert into mirror_internal.tasks (resource, scope, kind, account, source, priority, error, failed_at)
		select 'things', 'bo/', kind, 'bo', 'poll', 1, 'refused', now() from unnest('{poll,sweep}'::text[]) kind
		on conflict (resource, scope, kind) do update set error = excluded.error, failed_at = excluded.failed_at`)
	c.mentions(c.run(1, "status"), "Problem: 1 list of things failed", "the list under bo ")
	c.mentions(c.run(1, "status", "--account", "bo"), "Problem: 1 list of things failed")
	c.run(0, "status", "--account", "ana")
}
