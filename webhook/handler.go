package webhook

import (
	"errors"
	"log/slog"
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	standard "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/tidwall/gjson"
	"github.com/valyala/fasthttp"
	"golang.org/x/time/rate"

	"github.com/apimirror/apimirror/api"
)

// commitWait leaves time to answer 503 within five seconds.
const commitWait = 4500 * time.Millisecond

// Inbox stores events. The channel yields nil once they are durable.
type Inbox interface {
	Receive(events []api.Event) <-chan error
}

// Handler serves POST /webhooks.
type Handler struct {
	// Accepted, Refused and Unavailable count the answers. Forged counts bad signatures since the last good one.
	Accepted, Refused, Unavailable, Forged atomic.Int64

	events          *api.Events
	inbox           Inbox
	log             *slog.Logger
	verifier        atomic.Pointer[Verifier]
	refusals, fault rate.Sometimes
}

// NewHandler returns a handler that hands genuine deliveries to the inbox.
func NewHandler(verifier *Verifier, events *api.Events, inbox Inbox, log *slog.Logger) *Handler {
	h := &Handler{events: events, inbox: inbox, log: log}
	h.refusals.Interval, h.fault.Interval = time.Minute, time.Minute
	h.SetVerifier(verifier)
	return h
}

// SetVerifier takes effect with the next delivery.
func (h *Handler) SetVerifier(verifier *Verifier) { h.verifier.Store(verifier) }

func (h *Handler) serve(c *fasthttp.RequestCtx) {
	verifier, header := h.verifier.Load(), make(http.Header, 8)
	for name, value := range c.Request.Header.All() {
		header.Add(string(name), string(value))
	}
	switch {
	case string(c.Path()) != "/webhooks":
		answer(c, http.StatusNotFound, "not found")
	case answerOpenChallenge(c, header, verifier.scheme.Challenge):
	case !c.IsPost():
		c.Response.Header.Set("Allow", http.MethodPost)
		answer(c, http.StatusMethodNotAllowed, "use POST")
	case !verifier.claims(header):
		h.refuse(c, http.StatusBadRequest, "no signature", nil)
	case !verifier.genuine(header, c.PostBody()):
		h.Forged.Add(1)
		h.refuse(c, http.StatusBadRequest, "bad signature or timestamp", errors.New("check APIMIRROR_WEBHOOK_SECRETS, [webhook] and this machine's clock"))
	default:
		h.receive(c, header, verifier)
	}
}

func (h *Handler) receive(c *fasthttp.RequestCtx, header http.Header, verifier *Verifier) {
	h.Forged.Store(0)
	body := string(c.PostBody()) // a copy: the events may outlive the request
	if path, ok := strings.CutPrefix(verifier.scheme.Challenge, "body:"); ok && echo(c, gjson.Get(body, path).String()) {
		return
	}
	events, err := h.events.Delivery(header, body)
	if err == nil && verifier.standard != nil && h.events.IDInBody() && events[0].ID != header.Get("Webhook-Id") {
		err = errors.New(standard.HeaderWebhookID + " differs from the body's id")
	}
	if err != nil {
		h.refuse(c, http.StatusBadRequest, "not an event", err)
		return
	}
	timer := time.NewTimer(commitWait)
	defer timer.Stop()
	select {
	case err = <-h.inbox.Receive(events):
	case <-timer.C:
		err = errors.New("the database does not answer")
	}
	if err != nil {
		h.Unavailable.Add(1)
		h.fault.Do(func() {
			h.log.Error("cannot store webhooks, so the provider is asked to send them again", "error", err)
		})
		answer(c, http.StatusServiceUnavailable, "try again")
		return
	}
	h.Accepted.Add(1)
	answer(c, http.StatusOK, "ok")
}

func (h *Handler) refuse(c *fasthttp.RequestCtx, status int, reason string, detail error) {
	refused := h.Refused.Add(1)
	h.refusals.Do(func() { h.log.Warn("refused a webhook", "reason", reason, "detail", detail, "refused_so_far", refused) })
	c.SetConnectionClose() // frees the connection for a real sender
	answer(c, status, reason)
}

// answerOpenChallenge answers the handshakes that come before any secret is shared.
func answerOpenChallenge(c *fasthttp.RequestCtx, header http.Header, challenge string) bool {
	switch place, name, _ := strings.Cut(challenge, ":"); place {
	case "query":
		return echo(c, string(c.QueryArgs().Peek(name)))
	case "header":
		if value := header.Get(name); harmless.MatchString(value) {
			c.Response.Header.Set(name, value)
			answer(c, http.StatusOK, "ok")
			return true
		}
	}
	return false
}

// harmless admits tokens and sentences, but no markup.
var harmless = regexp.MustCompile(`^[\w .,:=+/~-]{1,512}$`)

func echo(c *fasthttp.RequestCtx, value string) bool {
	if !harmless.MatchString(value) {
		return false
	}
	c.Response.Header.Set("X-Content-Type-Options", "nosniff")
	answer(c, http.StatusOK, value)
	return true
}

func answer(c *fasthttp.RequestCtx, status int, text string) {
	c.SetStatusCode(status)
	c.SetBodyString(text) // as text/plain
}
