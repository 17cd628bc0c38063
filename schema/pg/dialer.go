package pg

import (
	"context"
	"net"
	"time"
)

// dialer bounds each read and write, because lib/pq ignores a context while it waits for a hung server.
type dialer struct {
	patience time.Duration
	dialed   func(net.Conn) // optional
}

func (d dialer) Dial(network, address string) (net.Conn, error) {
	return d.DialContext(context.Background(), network, address)
}

func (d dialer) DialTimeout(network, address string, timeout time.Duration) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	return d.DialContext(ctx, network, address)
}

func (d dialer) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err == nil && d.dialed != nil {
		d.dialed(conn)
	}
	if err != nil || d.patience == 0 {
		return conn, err
	}
	return impatientConn{conn, d.patience}, nil
}

type impatientConn struct {
	net.Conn
	patience time.Duration
}

// Write starts the clock for the answer too: the server speaks only when it is asked.
func (c impatientConn) Write(p []byte) (int, error) {
	if err := c.SetDeadline(time.Now().Add(c.patience)); err != nil {
		return 0, err
	}
	return c.Conn.Write(p)
}
