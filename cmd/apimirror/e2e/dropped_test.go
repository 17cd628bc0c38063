package e2e

import (
	"regexp"
	"testing"

	"github.com/apimirror/apimirror/api/sandbox"
	"github.com/apimirror/apimirror/schema/pgtest"
	engine "github.com/apimirror/apimirror/sync"
)

func TestADroppedSealOrSyncTimeIsAddedAgain(t *testing.T) {
	w := newWorld(t, sandbox.Options{}, 3)
	w.sync()
	w.exec("alter table mirror.things drop column _seal, drop column _synced_at; update mirror.things set n = 77")
	w.mentions(w.run(1, "status"), "_synced_at of mirror.things was dropped by hand", "apimirror sync")
	w.mentions(w.run(1, "verify"), "_synced_at of mirror.things was dropped by hand", "apimirror sync")

	w.resync(engine.Resync{})
	w.same("", w.verify())
	w.expect("3", "select count(_seal) from mirror.things")
	w.expect("true", "select reset_at is not null from mirror._cursor")

	d := w.start()
	w.exec("alter table mirror.things drop column _seal")
	d.deliver(w.put("2", fields{"n": 5}))
	w.converge()
}

func TestAColumnThatCannotBeAddedAgainIsNamedWithItsRemedy(t *testing.T) {
	w := newWorld(t, sandbox.Options{}, 0)
	w.things = "children = ['parts']\nhistory = true"
	w.put("1", fields{"parts": []int{1}})
	w.sync()
	remedy := regexp.MustCompile(`sql --write '(.*?)'`)
	losses := []struct{ table, column string }{
		{"things", "_raw"},
		{"things", "id"},
		{"things", "updated_at"},
		{"things_parts", "_position"},
		{"things_history", "_valid_to"},
	}
	for i, loss := range losses {
		w.exec("alter table mirror." + loss.table + " drop column " + loss.column)
		commands := []string{"sync"}
		if i == 0 {
			commands = []string{"resync", "run", "status", "verify", "sync"}
		}
		var text string
		for _, command := range commands {
			text = w.run(2, command)
			w.mentions(text, "the column "+loss.column+" of mirror."+loss.table+" was dropped")
		}
		w.run(0, "sql", "--write", remedy.FindStringSubmatch(text)[1])
		w.sync()
		w.same("", w.verify())
	}
}

func TestADroppedSchemaIsMadeAgainWithItsViewsAndGrants(t *testing.T) {
	w := newWorld(t, sandbox.Options{}, 3)
	role := "reader_" + w.value("select current_database()")
	w.exec("create role " + role + " login")
	w.settings["database.reader_role"] = role
	reader := &world{TB: t, db: pgtest.Open(t, pgtest.As(w.directURL, role))}
	w.sync()
	const views = "select md5(string_agg(viewname || definition, '' order by viewname)) from pg_views where schemaname = 'mirror'"
	const rows = "select (rows, (select count(*) from mirror.things)) from mirror._status"
	migrated := w.value(views)

	w.exec("drop schema mirror cascade")
	w.mentions(w.run(1, "status"), "or its schema, was dropped by hand", "apimirror sync")
	w.mentions(w.run(1, "verify"), "or its schema, was dropped by hand", "apimirror sync")
	w.sync()
	w.expect(migrated, views)
	reader.expect("(3,3)", rows)

	w.start()
	w.exec("drop schema mirror cascade")
	reader.await("(3,3)", rows)
	w.expect(migrated, views)
}
