package schema

import (
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"sync"

	"github.com/lib/pq"

	"github.com/apimirror/apimirror/schema/pg"
)

// viewStatement matches a migration's definition of a view in the analysts' schema, which must have no semicolon within it.
var viewStatement = regexp.MustCompile(`(?m)^create (?:or replace )?view \{mirror\}\.(\w+) as[^;]*;`)

// ownViews gives the latest statement for _status and its kin, by name. The migrations are their one definition.
var ownViews = sync.OnceValues(func() (map[string]string, error) {
	statements := map[string]string{}
	err := fs.WalkDir(migrationFiles, "migrations", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := migrationFiles.ReadFile(path)
		for _, match := range viewStatement.FindAllStringSubmatch(string(text), -1) {
			statements[match[1]] = match[0]
		}
		return err
	})
	return statements, err
})

func lostViews(tx pg.Tx, db *pg.DB) (lost []string, err error) {
	statements, err := ownViews()
	if err != nil {
		return nil, err
	}
	names := slices.Sorted(maps.Keys(statements))
	err = tx.Select(&lost, "select name from unnest($2::text[]) name where to_regclass(format('%I.%I', $1::text, name)) is null", db.Schema, pq.Array(names))
	return lost, err
}

// createLostViews also gives the reader its rights again, which went with the views or their schema.
func createLostViews(tx pg.Tx, db *pg.DB) error {
	statements, err := ownViews()
	if err != nil {
		return err
	}
	lost, err := lostViews(tx, db)
	if err != nil {
		return err
	}
	for _, name := range lost {
		if err := pg.Run(tx, withSchemas(db, statements[name])); err != nil {
			return err
		}
	}
	role, err := Setting(tx, "reader_role")
	if err != nil || role == "" {
		return err
	}
	if exists, err := roleExists(tx, role); err != nil || !exists {
		return err
	}
	return GrantReader(tx, db, role, role)
}
