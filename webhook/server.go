package webhook

import (
	"context"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"time"

	"github.com/valyala/fasthttp"
)

// Limits of the webhook port.
const (
	MaxBodyBytes   = 1 << 20
	MaxHeaderBytes = 32 << 10
	MaxConnections = 512
	readTimeout    = 15 * time.Second
)

// Server is the webhook port. It uses fasthttp because net/http's own work was the larger part of an acknowledgement.
type Server struct{ fast *fasthttp.Server }

// NewServer returns a server that slow and idle senders cannot fill: past MaxConnections, a new connection replaces the
// one that has been silent or unfinished for longest.
func NewServer(h *Handler) *Server {
	return &Server{&fasthttp.Server{
		Handler: h.serve, ErrorHandler: h.serveError, ConnState: newConnections().track,
		MaxRequestBodySize: MaxBodyBytes, ReadBufferSize: MaxHeaderBytes,
		ReadTimeout: readTimeout, WriteTimeout: readTimeout, IdleTimeout: 2 * time.Minute,
		DisablePreParseMultipartForm: true, NoDefaultServerHeader: true, CloseOnShutdown: true,
		Logger: log.New(io.Discard, "", 0), // strangers must not fill the log
	}}
}

// Serve returns nil after Shutdown.
func (s *Server) Serve(port net.Listener) error { return s.fast.Serve(listener{port}) }

// Shutdown waits for the deliveries that are under way.
func (s *Server) Shutdown(ctx context.Context) error { return s.fast.ShutdownWithContext(ctx) }

// serveError answers a request that could not be read whole.
func (h *Handler) serveError(c *fasthttp.RequestCtx, err error) {
	if conn, ok := c.Conn().(*conn); ok {
		conn.unread.Store(true)
	}
	if _, long := errors.AsType[*fasthttp.ErrSmallBuffer](err); long {
		h.refuse(c, http.StatusRequestHeaderFieldsTooLarge, "headers too large", nil)
	} else if errors.Is(err, fasthttp.ErrBodyTooLarge) {
		h.refuse(c, http.StatusRequestEntityTooLarge, "too large", nil)
	} else {
		h.refuse(c, http.StatusBadRequest, "incomplete request", nil)
	}
}
