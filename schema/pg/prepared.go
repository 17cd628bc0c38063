package pg

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/lib/pq"
)

// Prepared is an Inbox statement that runs thousands of times a second, so that parsing it each time would take much of
// its time. A pooler would lose a prepared statement, or give it to another client. So it is prepared on a connection of
// its own that provably reaches the server directly. Without one, it is sent whole.
type Prepared struct {
	db    *DB
	query string

	mu        sync.Mutex
	statement *sql.Stmt
	refusedAt time.Time // when there last was no direct connection
}

var errNotDirect = errors.New("no direct connection to the database")

// Prepare makes no connection yet.
func (db *DB) Prepare(query string) *Prepared { return &Prepared{db: db, query: query} }

// Exec runs the statement in a transaction of its own.
func (p *Prepared) Exec(args ...any) error {
	err := p.execDirectly(args)
	if errors.Is(err, errNotDirect) {
		_, err = p.db.Inbox.Exec(p.query, args...)
	}
	return err
}

func (p *Prepared) execDirectly(args []any) (err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if time.Since(p.refusedAt) < connectionLifetime {
		return errNotDirect
	}
	if p.statement == nil {
		p.statement, err = p.db.direct.Prepare(p.query)
	}
	if err == nil {
		_, err = p.statement.Exec(args...)
	}
	if errors.Is(err, errNotDirect) {
		p.refusedAt = time.Now()
	}
	return err
}

// directConnector makes only TCP connections whose two ends the server sees as this process does.
type directConnector struct{ config pq.Config }

func (directConnector) Driver() driver.Driver { return pq.Driver{} }

func (c directConnector) Connect(ctx context.Context) (driver.Conn, error) {
	var ends string
	connector, _ := pq.NewConnectorConfig(c.config) // it has no way to fail
	connector.Dialer(dialer{patience: inboxPatience, dialed: func(conn net.Conn) {
		ends = fmt.Sprint(conn.LocalAddr(), " ", conn.RemoteAddr())
	}})
	conn, err := connector.Connect(ctx)
	if err != nil {
		return nil, errNotDirect // if the database is down, Inbox will say why
	}
	if seen, err := endsAtServer(ctx, conn); err != nil || seen != ends {
		_ = conn.Close() // nothing was written
		return nil, errNotDirect
	}
	return conn, nil
}

const endsSQL = `
	select coalesce(host(inet_client_addr()), ''), coalesce(inet_client_port(), 0)::text,
		coalesce(host(inet_server_addr()), ''), coalesce(inet_server_port(), 0)::text`

func endsAtServer(ctx context.Context, conn driver.Conn) (string, error) {
	rows, err := conn.(driver.QueryerContext).QueryContext(ctx, endsSQL, nil)
	if err != nil {
		return "", err
	}
	row := make([]driver.Value, 4)
	err = errors.Join(rows.Next(row), rows.Close())
	client := net.JoinHostPort(fmt.Sprint(row[0]), fmt.Sprint(row[1]))
	server := net.JoinHostPort(fmt.Sprint(row[2]), fmt.Sprint(row[3]))
	return client + " " + server, err
}
