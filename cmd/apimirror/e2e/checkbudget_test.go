package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/apimirror/apimirror/api"
	"github.com/apimirror/apimirror/api/sandbox"
)

func (w *world) omits(text string, words ...string) {
	w.Helper()
	for _, word := range words {
		if strings.Contains(text, word) {
			w.Errorf("%q is in: %s", word, text)
		}
	}
}

func TestCheckSpendsAFifthOfABudgetAndNamesWhatItLeftOut(t *testing.T) {
	w := countedWorld(t, 600, func(*api.List) {})
	w.settings["api.budget"] = "100/day"
	said := w.run(0, "check")
	w.atMost(20, w.Requests.Load())
	w.mentions(said, "paging advances", "the filter goes by update time", "a GET returns the listed record", "the first load takes about 30")
	w.mentions(said, "the search for hidden records", "a fifth of api.budget", "some were left out")
}

func TestCheckSharesABudgetAmongTheResources(t *testing.T) {
	w := newWorld(t, sandbox.Options{NumericIDs: true}, 5)
	w.things = tree
	w.growTasks("1", 4)
	w.settings["api.budget"] = "150/day"
	said := w.run(0, "check")
	w.atMost(30, w.Requests.Load())
	w.same(3, strings.Count(said, "the list answers"))
}

func TestCheckNamesASpentBudgetAsAPauseAndEstimatesNothing(t *testing.T) {
	w := newWorld(t, sandbox.Options{}, 3)
	w.settings["api.budget"] = "1000/day"
	w.run(0, "sync")
	w.exec("update mirror_internal.spending set requests = 1000")
	said := w.run(0, "check")
	w.mentions(said, "paused until", "api.budget allows no more", "there is no estimate")
	w.omits(said, "the first load takes", "All checks passed", ".path")
}

func TestCheckBlamesNoKeyForAPauseThatBeginsMidway(t *testing.T) {
	w := newWorld(t, sandbox.Options{}, 30)
	w.Intercept(func(rw http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		if r.URL.Query().Has("limit") {
			serve(rw, r)
			return
		}
		rw.Header().Set("Retry-After", "3600")
		rw.WriteHeader(http.StatusTooManyRequests)
	})
	said := w.run(0, "check")
	w.mentions(said, "paging advances", "did not try the GET", "as the API asks")
	w.omits(said, ".path")
}

func TestCheckEstimatesNothingFromAListThatFails(t *testing.T) {
	w := newWorld(t, sandbox.Options{}, 3)
	w.failWhen(http.StatusNotFound, func(*http.Request) bool { return true })
	w.omits(w.run(1, "check"), "the first load takes")
}
