package webhook

import (
	"container/list"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"
)

// Limits of the webhook port.
const (
	MaxHeaderBytes = 32 << 10
	MaxConnections = 512
	readTimeout    = 15 * time.Second
)

// NewServer returns a server that slow and idle senders cannot fill: past MaxConnections, a new connection replaces the
// one that has been silent or unfinished for longest.
func NewServer(handler http.Handler) *http.Server {
	open := &connections{places: map[net.Conn]*list.Element{}}
	return &http.Server{
		Handler:        handler,
		MaxHeaderBytes: MaxHeaderBytes,
		ReadTimeout:    readTimeout,
		IdleTimeout:    2 * time.Minute,
		WriteTimeout:   readTimeout + 2*commitWait,
		ConnState:      open.track,
		ErrorLog:       slog.NewLogLogger(slog.DiscardHandler, slog.LevelError), // strangers must not fill the log
	}
}

type connections struct {
	mu     sync.Mutex
	order  list.List // least recently served first
	places map[net.Conn]*list.Element
}

func (c *connections) track(conn net.Conn, state http.ConnState) {
	c.mu.Lock()
	defer c.mu.Unlock()
	place := c.places[conn]
	switch {
	case state == http.StateNew:
		c.places[conn] = c.order.PushBack(conn)
		if c.order.Len() > MaxConnections {
			oldest := c.order.Remove(c.order.Front()).(net.Conn)
			delete(c.places, oldest)
			_ = oldest.Close() // its sender tries again
		}
	case place == nil:
	case state == http.StateClosed:
		c.order.Remove(place)
		delete(c.places, conn)
	default:
		c.order.MoveToBack(place)
	}
}
