package e2e

import (
	"fmt"
	"strings"
	"testing"

	engine "github.com/apimirror/apimirror/sync"
)

func TestRowsBelowOneThatWasDeletedByHandAreNotExtra(t *testing.T) {
	w := newTree(t, 3, 2)
	w.sync()
	w.exec("delete from mirror.things where id = 1; delete from mirror.tasks where id = 21")
	w.Delete(notesOf("3", "31"), "1", silent)

	said := w.run(1, "verify")
	w.mentions(said, "things 1: missing", "tasks 2/21: missing", "notes 3/31/1: extra",
		"Doubt about tasks: 2 rows not compared, such as 1/11: a row of things above is missing",
		"Doubt about notes: 4 rows not compared, such as 1/11/1: a row of things above is missing",
		"Doubt about notes: 2 rows not compared, such as 2/21/1: a row of tasks above is missing")
	w.same(1, strings.Count(said, ": extra"))

	for _, args := range [][]string{{"tasks"}, {"notes", "--id", "1/11/1"}} {
		said = w.run(1, append([]string{"resync", "--dry-run"}, args...)...)
		w.mentions(said, "not compared")
		w.same(0, strings.Count(said, ": extra"))
	}

	w.resync(engine.Resync{})
	w.same("", w.verify())
}

func TestRowsBelowOneThatIsGoneOnBothSidesAreExtra(t *testing.T) {
	w := newTree(t, 2, 1)
	w.sync()
	w.exec("delete from mirror.things where id = 1")
	w.Delete("things", "1", silent)
	w.same("1/11 extra, 1/11/1 extra, 1/11/2 extra", w.verify())
}

func TestRowsBelowOneThatIsGoneOnBothSidesGoThoughItCannotBeAskedFor(t *testing.T) {
	for name, get := range map[string]string{"no GET": "", "a GET that needs the row": "/public/v1/things/{n}"} {
		t.Run(name, func(t *testing.T) {
			w := newTree(t, 3, 2)
			w.things = fmt.Sprintf("get.path = %q\n%s", get, tree)
			w.sync()
			w.exec("delete from mirror.things where id = 1")
			w.Delete("things", "1", silent)
			w.resync(engine.Resync{})
			w.same("", w.treeDrift())
			w.expect("0", "select count(*) from mirror_internal.streams where scope like '1/%'")
		})
	}
}

func TestRowsBelowOneThatWasDeletedByHandAfterItsSweepStay(t *testing.T) {
	w := newTree(t, 3, 2)
	w.things = "get.path = \"\"\n" + tree
	w.sync()
	w.run(0, "resync", "things")
	w.exec("delete from mirror.things where id = 1")
	w.run(0, "resync", "tasks")
	w.same("things 1", w.treeDrift())
}

func TestADryRunRefusesAKeyThatLacksItsAncestors(t *testing.T) {
	w := newTree(t, 1, 1)
	w.sync()
	w.mentions(w.run(1, "resync", "--dry-run", "notes", "--id", "1"), "has 3 parts")
}
