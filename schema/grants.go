package schema

import (
	"fmt"

	"github.com/lib/pq"

	"github.com/apimirror/apimirror/schema/pg"
)

// CheckReader returns a SetupError for a role that does not exist.
func CheckReader(tx pg.Tx, role string) error {
	if exists, err := roleExists(tx, role); err != nil || exists {
		return err
	}
	return SetupError(fmt.Sprintf("database.reader_role: the role %q does not exist: create it first", role))
}

func roleExists(tx pg.Tx, role string) (exists bool, err error) {
	err = tx.Get(&exists, "select exists (select from pg_roles where rolname = $1)", role)
	return exists, err
}

// Both take the schema and the role.
const (
	grantSQL = `grant usage on schema %[1]s to %[2]s; grant select on all tables in schema %[1]s to %[2]s;
		alter default privileges in schema %[1]s grant select on tables to %[2]s`
	revokeSQL = `revoke usage on schema %[1]s from %[2]s; revoke select on all tables in schema %[1]s from %[2]s;
		alter default privileges in schema %[1]s revoke select on tables from %[2]s`
)

// GrantReader lets one role, or none, read the analysts' schema, and takes the right from the role that had it.
func GrantReader(tx pg.Tx, db *pg.DB, role, former string) error {
	schema := pq.QuoteIdentifier(db.Schema)
	if former != role && CheckReader(tx, former) == nil {
		if err := pg.Run(tx, fmt.Sprintf(revokeSQL, schema, pq.QuoteIdentifier(former))); err != nil {
			return err
		}
	}
	if role == "" {
		return nil
	}
	if err := CheckReader(tx, role); err != nil {
		return err
	}
	return pg.Run(tx, fmt.Sprintf(grantSQL, schema, pq.QuoteIdentifier(role)))
}
