package pg

import (
	"database/sql"
	"database/sql/driver"
	"fmt"
	"sync"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/lib/pq"
)

const (
	// connectionLifetime is short, since only a new connection checks that the server takes writes, and a switchover need
	// not break the old ones.
	connectionLifetime = time.Minute
	inboxPatience      = 4 * time.Second
)

// DB is a mirror's database.
type DB struct {
	// Schema is the analysts' schema, and Internal the bookkeeping's.
	Schema, Internal string
	// Inbox has connections of its own, so that no other work delays an acknowledgement. They give up within seconds.
	Inbox *sqlx.DB
	// Clock is right once any answer has set it.
	Clock Clock

	config     pq.Config
	work, long *sqlx.DB // for Do and DoLong
	direct     *sqlx.DB // for Prepared
	// mayHaveDeferred holds the open transactions that have called ChangeRows.
	mayHaveDeferred sync.Map
}

// Open makes no connection yet.
func Open(url, schema string) (*DB, error) {
	config, err := parseURL(url)
	if err != nil {
		return nil, err
	}
	db := &DB{Schema: schema, Internal: schema + "_internal", config: config}
	db.Inbox = newPool(2, db.connector(inboxPatience))
	db.direct = newPool(1, directConnector{config})
	db.work = newPool(8, db.connector(statementLimit+5*time.Second))
	db.long = newPool(4, db.connector(0))
	return db, nil
}

// connector takes a patience of 0 for no limit.
func (db *DB) connector(patience time.Duration) driver.Connector {
	connector, _ := pq.NewConnectorConfig(db.config) // it has no way to fail
	connector.Dialer(dialer{patience: patience})
	return connector
}

func newPool(size int, connector driver.Connector) *sqlx.DB {
	pool := sqlx.NewDb(sql.OpenDB(connector), "postgres")
	pool.SetMaxOpenConns(size)
	pool.SetMaxIdleConns(size)
	pool.SetConnMaxLifetime(connectionLifetime)
	return pool
}

// Migrator is a pool with no time limit, for the library that runs migrations.
func (db *DB) Migrator() *sql.DB { return db.long.DB }

// Close waits for the statements that are running.
func (db *DB) Close() {
	for _, pool := range []*sqlx.DB{db.Inbox, db.direct, db.work, db.long} {
		_ = pool.Close() // nothing is left to lose
	}
}

// Environment tells psql how to reach the same database, with the password kept out of its arguments.
func (db *DB) Environment() (env []string) {
	c := db.config
	for name, value := range map[string]string{
		"PGHOST": c.Host, "PGPORT": fmt.Sprint(c.Port), "PGDATABASE": c.Database, "PGUSER": c.User, "PGPASSWORD": c.Password,
		"PGSSLMODE": string(c.SSLMode), "PGSSLROOTCERT": c.SSLRootCert, "PGSSLCERT": c.SSLCert, "PGSSLKEY": c.SSLKey,
	} {
		if value != "" {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// Table is the quoted name of a relation in the analysts' schema.
func (db *DB) Table(name string) string {
	return pq.QuoteIdentifier(db.Schema) + "." + pq.QuoteIdentifier(name)
}

// Private is the quoted name of an object in the internal schema.
func (db *DB) Private(name string) string { return pq.QuoteIdentifier(db.Internal) + "." + name }
