package e2e

import (
	"flag"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/apimirror/apimirror/api/sandbox"
	engine "github.com/apimirror/apimirror/sync"
)

var writeFixture = flag.String("fixture", "", "write a database of the present format to this file")

const fixtureSettings = `history = true
children = ["items"]
hash = ["email"]
columns.amount = "numeric"`

// fixtureWorld always holds the same records, so that a dump of its mirror can be taken up again.
func fixtureWorld(t *testing.T) (*world, *receiver) {
	w := newWorld(t, sandbox.Options{NumericIDs: true}, 0)
	shop := w.receiver()
	w.things, w.settings["retry.first_delay"] = fixtureSettings, "1h"
	w.action("paid", shop.url, whenPaid)
	return w, shop
}

func (w *world) putFixture(id, status string, year int) sandbox.Event {
	return w.Put("things", id, fields{"status": status, "amount": "1.50", "email": "a@example.com", "items": []fields{{"sku": "a"}}},
		sandbox.Write{At: time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC)})
}

func TestADatabaseOfEachReleasedFormatOpensWhole(t *testing.T) {
	w, shop := fixtureWorld(t)
	if *writeFixture != "" {
		w.writeFixture(shop)
		return
	}
	restore := exec.Command("psql", "-qX", "-v", "ON_ERROR_STOP=1", "-f", "testdata/format-1.sql", w.directURL)
	if said, err := restore.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, said)
	}
	w.settings["api.moved_from"] = w.value("select value from mirror_internal.settings where name = 'base_url'")
	w.settings["retention"] = table{"events": "36500d", "tombstones": "36500d", "deleted_content": "36500d"}
	w.putFixture("1", "paid", 2021)
	w.putFixture("2", "new", 2020)
	w.putFixture("4", "new", 2020)
	w.watchWrites()
	w.run(0, "retry")
	w.same(true, w.resync(engine.Resync{}).Clean())
	w.same("", w.verify())
	w.expect("INSERT 4", "select string_agg(op || ' ' || id, ',') from public.writes where op <> 'START'") // the record that had failed
	w.expect("(3,4.50,3)", "select (count(*), sum(amount), (select count(*) from mirror.things_items)) from mirror.things")
	w.expect("new,paid", "select string_agg(status, ',' order by _valid_from) from mirror.things_history where id = 1")
	w.expect("(3,new)", "select (id, _raw->>'status') from mirror._deleted")
	w.expect("2", "select count(*) from mirror._events")
	w.same("1:paid", shop.calls())
	w.mentions(w.read("testdata/format-1.sql"), strings.TrimPrefix(shop.all()[0].header.Get("Webhook-Id"), "call_"))
}

func (w *world) writeFixture(shop *receiver) {
	shop.answer(500)
	for _, id := range []string{"1", "2", "3"} {
		w.putFixture(id, "new", 2020)
	}
	w.Put("things", "4", fields{"updated_at": "never"}, sandbox.Write{At: time.Unix(0, 0), Silent: true})
	d := w.start()
	d.deliver(w.putFixture("1", "paid", 2021), w.Delete("things", "3", announced))
	w.await("(0,1)", "select (dirty, (select attempts from mirror._actions)) from mirror._status")
	d.stop()
	dump, err := exec.Command("pg_dump", "--no-owner", "--no-acl", "-n", "mirror", "-n", "mirror_internal", w.directURL).Output()
	w.must(err)
	// Without comments, and the commands that only some versions of psql know.
	w.must(os.WriteFile(*writeFixture, regexp.MustCompile(`(?m)^(--.*|\\(un)?restrict.*|)\n`).ReplaceAll(dump, nil), 0o644))
}
