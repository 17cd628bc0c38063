package e2e

import (
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/apimirror/apimirror/api"
)

// answerCountsWith makes each request for a count fail with a status, while that is not 0.
func (w *world) answerCountsWith(status *atomic.Int64) {
	w.Intercept(func(rw http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		isCount := r.URL.Query().Get("limit") == "1"
		if code := int(status.Load()); isCount && code != 0 {
			rw.WriteHeader(code)
			return
		}
		serve(rw, r)
	})
}

func TestARefusedCountIsANoticeUntilItWorksAndAnOutageIsNone(t *testing.T) {
	w := countedWorld(t, 50, func(*api.List) {})
	w.sync()
	var status atomic.Int64
	w.answerCountsWith(&status)
	for _, step := range []struct {
		status  int64
		notices string
	}{
		{http.StatusServiceUnavailable, ""},
		{http.StatusNotFound, "count_fails"},
		{http.StatusServiceUnavailable, "count_fails"},
		{0, ""},
	} {
		status.Store(step.status)
		w.sync()
		w.same(step.notices, w.problems())
	}
}

func TestAnOutageOfTheCountThatLastsIsANotice(t *testing.T) {
	w := countedWorld(t, 50, func(*api.List) {})
	w.sync()
	var status atomic.Int64
	status.Store(http.StatusInternalServerError)
	w.answerCountsWith(&status)
	w.every("1s", "poll")
	w.start()
	w.await("count_fails", "select string_agg(kind, ',') from mirror_internal.findings")
}

func TestAMisspeltTotalIsANoticeUntilItIsCorrectedOrRemoved(t *testing.T) {
	w := countedWorld(t, 50, func(*api.List) {})
	w.sync()
	things := w.things
	for _, total := range []string{"total", ""} {
		w.things = things + "\nlist.total = \"totl\""
		w.sync()
		w.sync()
		w.same("count_fails", w.problems())
		w.things = things + "\nlist.total = \"" + total + "\""
		w.sync()
		w.same("", w.problems())
	}
}

func TestACountThatASweepDoesNotBringToAgreeIsANotice(t *testing.T) {
	w := countedWorld(t, 50, func(*api.List) {})
	w.sync()
	w.addToCounts(func(string) int { return 500 })
	w.exec("update mirror_internal.streams set surplus = 500, gave_up_at = swept_at - interval '1 minute'")
	w.sync()
	w.same("count_fails", w.problems())
}
