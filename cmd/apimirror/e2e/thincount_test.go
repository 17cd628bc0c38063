package e2e

import (
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apimirror/apimirror/api"
	"github.com/apimirror/apimirror/api/sandbox"
	engine "github.com/apimirror/apimirror/sync"
)

func thinCountedWorld(t *testing.T, records int) *world {
	w := countedWorld(t, records, func(l *api.List) { l.Thin = true })
	w.settings["api.feed.path"] = ""
	return w
}

func TestCountingGetsNoThinItemThatHasNotMoved(t *testing.T) {
	w := thinCountedWorld(t, 200)
	w.sync()
	w.Delete("things", "100", silent)
	w.Put("things", "late", fields{}, sandbox.Write{Silent: true, At: w.Record("things", "30").Stamp})
	w.Delete("things", "170", silent)
	gets := w.countGets()
	w.cost()
	w.same("", w.drift())
	w.atMost(9, gets.Load()) // three for the differences, and the rest to prove that the GET works
}

// Where cuts fall depends on timing, so a refused cursor makes the load list its pages again.
func TestAFirstLoadGetsNoThinItemTwice(t *testing.T) {
	w := countedWorld(t, 100, func(l *api.List) { l.Thin, l.Order = true, api.OrderNone })
	w.settings["api.feed.path"] = ""
	var gets, laterPages atomic.Int64
	w.Intercept(func(rw http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		query := r.URL.Query()
		if query.Has("cursor") && laterPages.Add(1) == 4 {
			rw.WriteHeader(http.StatusBadRequest)
			return
		}
		if !query.Has("limit") {
			gets.Add(1)
		}
		serve(rw, r)
	})
	w.sync()
	w.same("", w.drift())
	w.same(int64(100), gets.Load())
}

func TestAResyncGetsEachThinItemOnce(t *testing.T) {
	w := countedWorld(t, 0, func(l *api.List) { l.Thin, l.Order = true, api.OrderNone })
	w.settings["api.feed.path"] = ""
	w.Seed("things", 50, func(i int) (fields, time.Time) { // so recent that a very early bound has to be tried
		return fields{"n": i}, w.Now().Add(time.Duration(i-100) * time.Minute)
	})
	w.sync()
	gets := w.countGets()
	w.resync(engine.Resync{})
	w.same(int64(50), gets.Load())

	w.Put("things", "30", fields{"n": -1}, sandbox.Write{Silent: true, At: w.Record("things", "30").Stamp})
	w.resync(engine.Resync{})
	w.same("", w.drift())
}

func (w *world) countGets() *atomic.Int64 {
	var gets atomic.Int64
	w.Intercept(func(rw http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		if !r.URL.Query().Has("limit") {
			gets.Add(1)
		}
		serve(rw, r)
	})
	return &gets
}
