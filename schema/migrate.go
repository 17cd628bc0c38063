package schema

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/lib/pq"
	"github.com/pressly/goose/v3"

	"github.com/apimirror/apimirror/schema/pg"
)

//go:embed migrations
var migrationFiles embed.FS

// minServerVersion brings scans of a range of pages, which filling a column needs.
const minServerVersion = 14_00_00

// ErrNoMirror means that nothing has been mirrored into this database and schema.
var ErrNoMirror = errors.New("this database has no mirror yet: run `apimirror sync`, or start the daemon")

// ErrOldFormat means that an earlier version wrote the mirror, and no command has migrated it yet.
var ErrOldFormat = errors.New("an earlier version of apimirror wrote this database: run `apimirror sync`, or start the daemon, to migrate it")

// Migrate brings the bookkeeping up to date. Any number of processes may call it at once.
func Migrate(ctx context.Context, db *pg.DB) error {
	if err := Ready(ctx, db); !errors.Is(err, ErrNoMirror) && !errors.Is(err, ErrOldFormat) {
		return err
	}
	// goose's own lock belongs to a session, which a transaction pooler does not keep.
	return db.DoLong(ctx, db.Lock("migrate"), func(pg.Tx) error {
		for _, name := range []string{db.Schema, db.Internal} {
			if err := createSchema(ctx, db, name); err != nil {
				return fmt.Errorf("create schema %s (the role should own the database): %w", name, err)
			}
		}
		provider, err := goose.NewProvider(goose.DialectPostgres, db.Migrator(), nil, goose.WithGoMigrations(migrations(db)...),
			goose.WithTableName(db.Internal+".migrations"), goose.WithDisableGlobalRegistry(true))
		if err == nil {
			_, err = provider.Up(ctx)
		}
		if err != nil {
			return fmt.Errorf("migrate the database: %w", err)
		}
		return nil
	})
}

// createSchema looks first: "if not exists" would ask for the right to create even when an administrator has done it.
func createSchema(ctx context.Context, db *pg.DB, name string) error {
	var exists bool
	if err := db.Get(ctx, "", &exists, "select exists (select from pg_namespace where nspname = $1)", name); err != nil || exists {
		return err
	}
	_, err := db.Exec(ctx, "", "create schema "+pq.QuoteIdentifier(name))
	return err
}

// Ready returns nil if the database has exactly this program's format.
func Ready(ctx context.Context, db *pg.DB) error {
	return db.Do(ctx, pg.ReadOnly, func(tx pg.Tx) error {
		var (
			server, version int
			encoding        string
			migrated        bool
		)
		err := tx.QueryRow(`select current_setting('server_version_num'), current_setting('server_encoding'), to_regclass($1) is not null`,
			db.Private("migrations")).Scan(&server, &encoding, &migrated)
		if err == nil && migrated {
			err = tx.Get(&version, "select coalesce(max(version_id), 0) from migrations")
		}
		switch known := len(migrations(db)); {
		case err != nil:
			return err
		case server < minServerVersion:
			return SetupError(fmt.Sprintf("PostgreSQL %d is too old: apimirror needs %d or later", server/1_00_00, minServerVersion/1_00_00))
		case encoding != "UTF8":
			return SetupError("the database's encoding is " + encoding + ", which cannot hold all text: create one with ENCODING 'UTF8'")
		case version > known:
			return SetupError(fmt.Sprintf("the database has format %d, and this apimirror knows only up to %d: install the newer version", version, known))
		case version == 0:
			return ErrNoMirror
		case version < known:
			return ErrOldFormat
		}
		return nil
	})
}

// migrations has one entry for each format. A format is a file, or a folder whose files run in order of their names, in one
// transaction. They are Go functions only so that the schemas' names can be put into the SQL.
func migrations(db *pg.DB) (all []*goose.Migration) {
	formats, _ := migrationFiles.ReadDir("migrations") // embedded, so it is there
	for i, format := range formats {
		run := func(ctx context.Context, tx *sql.Tx) error { return runFiles(ctx, tx, db, "migrations/"+format.Name()) }
		all = append(all, goose.NewGoMigration(int64(i+1), &goose.GoFunc{RunTx: run}, nil))
	}
	return all
}

func runFiles(ctx context.Context, tx *sql.Tx, db *pg.DB, root string) error {
	return fs.WalkDir(migrationFiles, root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := migrationFiles.ReadFile(path)
		if err != nil {
			return err
		}
		_, err = tx.ExecContext(ctx, withSchemas(db, string(text)))
		return err
	})
}

// withSchemas makes a migration's SQL fit to run.
func withSchemas(db *pg.DB, text string) string {
	names := strings.NewReplacer("{mirror}", pq.QuoteIdentifier(db.Schema), "{internal}", pq.QuoteIdentifier(db.Internal))
	return names.Replace("set local search_path = {internal};" + text)
}
