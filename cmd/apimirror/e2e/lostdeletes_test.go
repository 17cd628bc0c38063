package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apimirror/apimirror/api/sandbox"
)

func TestLostDeletesShareAReadOfTheLatestChanges(t *testing.T) {
	const lost = 12
	w := newWorld(t, sandbox.Options{}, 200)
	w.SetFaults(sandbox.Faults{Latency: 30 * time.Millisecond})
	d := w.start()

	var events []sandbox.Event
	for id := 1; id <= lost; id++ {
		events = append(events, w.put(fmt.Sprint(id), fields{}))
		w.Delete("things", fmt.Sprint(id), silent)
	}
	// This one has left its place in the list, and only its GET denies it.
	events = append(events, w.put("50", fields{}))

	var tails atomic.Int64
	deciding := time.Now().Add(overlap)
	w.Intercept(func(rw http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		if strings.HasSuffix(r.URL.Path, "/things/50") {
			rw.WriteHeader(http.StatusNotFound)
			return
		}
		bound, err := time.Parse(time.RFC3339, r.URL.Query().Get("updated_after"))
		if err == nil && time.Since(bound) < 30*time.Minute && time.Now().After(deciding) {
			tails.Add(1)
		}
		serve(rw, r)
	})
	// One at a time, since a list would serve many marks at once, and bring the change of 50.
	for i, event := range events {
		d.deliver(event)
		w.until(i+1, func() any { return w.value("select count(not_found_at) from mirror_internal.marks") })
		w.exec("update mirror_internal.marks set due_at = now() + interval '1 hour'")
	}
	w.exec("update mirror_internal.marks set due_at = now() + interval '" + overlap.String() + "'")

	w.await(fmt.Sprint(200-lost), "select count(*) from mirror.things")
	if n := tails.Load(); n == 0 || n > lost/2 {
		t.Errorf("%d lost deletes read the latest changes %d times", lost, n)
	}
	w.await("true", "select error like '%the list still has it%' from mirror_internal.marks where key = '50'")
	w.expect("1", "select count(*) from mirror.things where id::text = '50'")
}
