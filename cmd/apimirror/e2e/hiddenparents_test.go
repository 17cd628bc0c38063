package e2e

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/apimirror/apimirror/api/sandbox"
	engine "github.com/apimirror/apimirror/sync"
)

// hidingWorld has three things with two tasks each, which have no GET. Its receiver takes all calls for tasks.
func hidingWorld(t *testing.T, things string) (*world, *receiver) {
	w := newWorld(t, sandbox.Options{}, 3)
	for _, task := range []string{"11", "12", "21", "22", "31", "32"} {
		w.Put(tasksOf(task[:1]), task, fields{"status": "new"}, sandbox.Write{At: w.Now().Add(-time.Hour), Silent: true})
	}
	w.things = things + "\n[resources.tasks]\nparent = 'things'\nlist.path = '/public/v1/things/{parent.id}/tasks'\nget.path = ''\n"
	calls := w.receiver()
	w.actionOn("tasks", "deleted", calls.url, "on = 'delete'")
	w.settings["schedule.overlap"] = "1s"
	w.sync()
	w.exec("update mirror.tasks set _synced_at = _synced_at - interval '1 minute'") // new rows are spared anyway
	return w, calls
}

func TestRowsBelowAParentThatTheAPIHasStoppedShowingStay(t *testing.T) {
	t.Parallel()
	empty := func(rw http.ResponseWriter) { _, _ = rw.Write([]byte(pageOf())) }
	refuse := func(rw http.ResponseWriter) { rw.WriteHeader(http.StatusForbidden) }
	for name, c := range map[string]struct {
		things   string
		list     func(http.ResponseWriter)
		verified string
	}{
		"archived, with an empty list":  {"get.archived = [403]", empty, ""},
		"archived, with a refused list": {"get.archived = [403]", refuse, ""},
		"forbidden, with an empty list": {"", empty, "1 unlisted"},
	} {
		t.Run(name, func(t *testing.T) {
			w, calls := hidingWorld(t, c.things)
			w.Delete("things", "1", silent)
			w.Intercept(func(rw http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
				switch {
				case strings.HasSuffix(r.URL.Path, "/things/1"):
					refuse(rw)
				case strings.HasSuffix(r.URL.Path, tasksOf("1")):
					c.list(rw)
				default:
					serve(rw, r)
				}
			})
			w.resync(engine.Resync{})
			w.resync(engine.Resync{Resources: []string{"tasks"}, ID: "1/11"})
			w.expect("(6,0,0)", "select (rows, dirty, failed) from mirror._status where resource = 'tasks'")
			differences, _, _ := strings.Cut(w.verify(), ", the list lacks rows")
			w.same(c.verified, differences)
			w.expect("0", "select count(*) from mirror_internal.calls")
			w.same(0, len(calls.all()))
		})
	}
}

func TestAnEmptiedListIsBelievedWhileItsParentIsListedThoughItsGetIsRefused(t *testing.T) {
	w, _ := hidingWorld(t, "")
	w.Delete(tasksOf("1"), "11", silent)
	w.Delete(tasksOf("1"), "12", silent)
	w.failWhen(http.StatusForbidden, func(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, "/things/1") })
	w.resync(engine.Resync{})
	w.expect("4", "select count(*) from mirror.tasks")
}

func TestAMergedParentDoesNotTakeTheRecordsOfTheOtherOne(t *testing.T) {
	w, calls := hidingWorld(t, "")
	for _, task := range []string{"11", "12"} {
		w.Move(tasksOf("1"), tasksOf("2"), task, fields{"status": "new"})
	}
	w.Delete("things", "1", silent)
	w.Put(tasksOf("2"), "23", fields{"status": "new"}, sandbox.Write{At: w.Now().Add(-time.Hour), Silent: true})
	w.Intercept(func(rw http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		r.URL.Path = strings.Replace(r.URL.Path, "/things/1", "/things/2", 1)
		serve(rw, r)
	})
	w.run(0, "resync", "tasks")
	w.expect("0", "select count(*) from mirror.tasks where _parent_id = '1' and id like '2%'")

	w.until("", func() any {
		w.resync(engine.Resync{})
		return w.driftIn(levels[:2], w.Provider, "true", nil)
	})
	w.sync()
	w.expect("0", unfinishedCalls)
	w.same(0, len(calls.all()))
}

func TestRowsTwoLevelsBelowAnArchivedRecordStay(t *testing.T) {
	t.Parallel()
	for name, listStatus := range map[string]int{"empty lists": http.StatusOK, "missing lists": http.StatusNotFound} {
		t.Run(name, func(t *testing.T) {
			w := newTree(t, 2, 1)
			w.things = "get.archived = [403]\n" + tree
			w.sync()
			w.Delete("things", "1", silent)
			w.Intercept(func(rw http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
				path := r.URL.Path
				switch {
				case strings.HasSuffix(path, "/things/1"):
					rw.WriteHeader(http.StatusForbidden)
				case !strings.Contains(path, "/things/1/"):
					serve(rw, r)
				case strings.HasSuffix(path, "/tasks"), strings.HasSuffix(path, "/notes"):
					rw.WriteHeader(listStatus)
					_, _ = rw.Write([]byte(pageOf()))
				default:
					rw.WriteHeader(http.StatusNotFound)
				}
			})
			w.run(0, "resync")
			w.expect("(8,0,0)", "select (sum(rows), sum(dirty), sum(failed)) from mirror._status")
			w.same("", w.verify())
		})
	}
}

func TestRowsStayWhenAnotherParentTakesTheNameOfTheirOwn(t *testing.T) {
	w := newWorld(t, sandbox.Options{}, 0)
	serveByName := func(names ...string) {
		w.Intercept(func(rw http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
			r.URL.Path = strings.NewReplacer(names...).Replace(r.URL.Path)
			serve(rw, r)
		})
	}
	w.put("1", fields{"name": "first"})
	w.Put(tasksOf("1"), "11", fields{"status": "new"}, sandbox.Write{At: w.Now().Add(-time.Hour), Silent: true})
	w.things = "[resources.tasks]\nparent = 'things'\nlist.path = '/public/v1/things/{parent.name}/tasks'\n"
	w.settings["schedule.overlap"] = "1s"
	serveByName("first", "1")
	w.sync()
	time.Sleep(time.Second) // a new row is spared anyway

	w.put("1", fields{"name": "renamed"})
	w.put("2", fields{"name": "first"})
	serveByName("renamed", "1", "first", "2")
	w.run(0, "resync", "tasks")
	w.expect("1/11", "select string_agg(_parent_id || '/' || id, ' ') from mirror.tasks")
	w.sync()
	w.same("", w.verify())
	w.expect("0", "select count(*) from mirror_internal.tombstones")
}

func TestAParentWhoseGetLacksAFieldOfTheRequestIsNotRenamed(t *testing.T) {
	w, _ := hidingWorld(t, "")
	w.things = strings.Replace(w.things, "get.path", "list.query.of = '{parent.status}'\nget.path", 1)
	w.sync()
	w.Delete(tasksOf("1"), "11", silent)
	w.Intercept(func(rw http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		if strings.HasSuffix(r.URL.Path, "/things/1") {
			_, _ = rw.Write([]byte(`{"id": "1", "updated_at": "2020-01-01T00:00:00Z"}`))
			return
		}
		serve(rw, r)
	})
	w.run(0, "resync", "tasks")
	w.expect("5", "select count(*) from mirror.tasks")
}
