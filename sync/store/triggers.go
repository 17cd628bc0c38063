package store

import (
	"errors"

	"github.com/apimirror/apimirror/schema/pg"
)

var errFirstTrigger = errors.New("the database got its first trigger meanwhile")

// changeRows is run for a statement that writes to the analysts' tables. It must name every table in full.
func (x *txn) changeRows(query string, args ...any) error {
	if x.noTriggers { // spares two round trips
		x.reliedOnIt = true
		return x.run(query, args...)
	}
	_, err := x.table.db.ChangeRows(x.Tx, query, args...)
	return err
}

// confirmNoTriggers undoes a transaction in which a new trigger may have run with the mirror's own search path.
func (x *txn) confirmNoTriggers() error {
	if !x.reliedOnIt {
		return nil
	}
	var hasTriggers bool
	if err := x.Get(&hasTriggers, "select "+pg.HasTriggersSQL); err != nil || !hasTriggers {
		return err
	}
	return errFirstTrigger
}
