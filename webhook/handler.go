package webhook

import (
	"bytes"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	standard "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/tidwall/gjson"
	"golang.org/x/time/rate"

	"github.com/apimirror/apimirror/api"
)

// MaxBodyBytes limits a delivery.
const MaxBodyBytes = 1 << 20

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

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func (h *Handler) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	verifier := h.verifier.Load()
	switch {
	case request.URL.Path != "/webhooks":
		answer(w, http.StatusNotFound, "not found")
	case answerOpenChallenge(w, request, verifier.scheme.Challenge):
	case request.Method != http.MethodPost:
		w.Header().Set("Allow", http.MethodPost)
		answer(w, http.StatusMethodNotAllowed, "use POST")
	case request.ContentLength > MaxBodyBytes:
		h.refuse(w, http.StatusRequestEntityTooLarge, "too large", nil)
	case !verifier.claims(request):
		h.refuse(w, http.StatusBadRequest, "no signature", nil)
	default:
		h.receive(w, request, verifier)
	}
}

func (h *Handler) receive(w http.ResponseWriter, request *http.Request, verifier *Verifier) {
	buffer := buffers.Get().(*bytes.Buffer)
	defer buffers.Put(buffer)
	buffer.Reset()
	if _, err := buffer.ReadFrom(io.LimitReader(request.Body, MaxBodyBytes+1)); err != nil {
		h.refuse(w, http.StatusBadRequest, "incomplete body", nil)
		return
	}
	if buffer.Len() > MaxBodyBytes {
		h.refuse(w, http.StatusRequestEntityTooLarge, "too large", nil)
		return
	}
	if !verifier.genuine(request, buffer.Bytes()) {
		h.Forged.Add(1)
		h.refuse(w, http.StatusBadRequest, "bad signature or timestamp", errors.New("check APIMIRROR_WEBHOOK_SECRETS, [webhook] and this machine's clock"))
		return
	}
	h.Forged.Store(0)
	body := buffer.String()
	if path, ok := strings.CutPrefix(verifier.scheme.Challenge, "body:"); ok && echo(w, gjson.Get(body, path).String()) {
		return
	}
	events, err := h.events.Delivery(request.Header, body)
	if err == nil && verifier.standard != nil && h.events.IDInBody() && events[0].ID != request.Header.Get("Webhook-Id") {
		err = errors.New(standard.HeaderWebhookID + " differs from the body's id")
	}
	if err != nil {
		h.refuse(w, http.StatusBadRequest, "not an event", err)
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
		answer(w, http.StatusServiceUnavailable, "try again")
		return
	}
	h.Accepted.Add(1)
	answer(w, http.StatusOK, "ok")
}

func (h *Handler) refuse(w http.ResponseWriter, status int, reason string, detail error) {
	refused := h.Refused.Add(1)
	h.refusals.Do(func() { h.log.Warn("refused a webhook", "reason", reason, "detail", detail, "refused_so_far", refused) })
	w.Header().Set("Connection", "close") // spares reading the rest, and frees the connection for a real sender
	answer(w, status, reason)
}

// answerOpenChallenge answers the handshakes that come before any secret is shared.
func answerOpenChallenge(w http.ResponseWriter, request *http.Request, challenge string) bool {
	switch place, name, _ := strings.Cut(challenge, ":"); place {
	case "query":
		return echo(w, request.URL.Query().Get(name))
	case "header":
		if value := request.Header.Get(name); harmless.MatchString(value) {
			w.Header().Set(name, value)
			answer(w, http.StatusOK, "ok")
			return true
		}
	}
	return false
}

// harmless admits tokens and sentences, but no markup.
var harmless = regexp.MustCompile(`^[\w .,:=+/~-]{1,512}$`)

func echo(w http.ResponseWriter, value string) bool {
	if !harmless.MatchString(value) {
		return false
	}
	w.Header().Set("X-Content-Type-Options", "nosniff")
	answer(w, http.StatusOK, value)
	return true
}

var plainText = []string{"text/plain"}

func answer(w http.ResponseWriter, status int, text string) {
	w.Header()["Content-Type"] = plainText
	w.WriteHeader(status)
	_, _ = io.WriteString(w, text) // a sender that has left will try again
}
