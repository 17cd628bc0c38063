package sandbox

import (
	"context"
	"net/http"
	"strconv"
	"time"

	standard "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/apimirror/apimirror/api"
)

// Secret signs a provider's webhooks.
const Secret = "whsec_c2FuZGJveC13ZWJob29rLXNlY3JldC0wMDAwMDE="

var (
	signer, _ = standard.NewWebhook(Secret) // it is valid
	poster    = api.NewPoster(64)
)

// Sign returns the headers of one attempt.
func Sign(event Event, at time.Time) http.Header {
	signature, _ := signer.Sign(event.ID, at, []byte(event.JSON)) // it has no way to fail
	return http.Header{"Webhook-Id": {event.ID}, "Webhook-Timestamp": {strconv.FormatInt(at.Unix(), 10)}, "Webhook-Signature": {signature}}
}

// Deliver makes one attempt, and returns nil if it was acknowledged.
func Deliver(ctx context.Context, url string, event Event) error {
	return poster.Post(ctx, url, Sign(event, time.Now()), []byte(event.JSON))
}
