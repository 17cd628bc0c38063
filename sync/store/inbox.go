package store

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/apimirror/apimirror/api"
	"github.com/apimirror/apimirror/schema"
)

const maxInboxBatch = 2000

type inbox struct {
	batcher      *Batcher[[]api.Event]
	received     atomic.Int64
	lastDelivery atomic.Int64 // Unix seconds
}

// Receive stores a delivery's events and marks their records.
func (s *Store) Receive(events []api.Event) <-chan error { return s.inbox.batcher.Add(events) }

// Received counts the events that were delivered to this process.
func (s *Store) Received() int64 { return s.inbox.received.Load() }

func (s *Store) commitDeliveries(deliveries [][]api.Event) error {
	events := slices.Concat(deliveries...)
	s.inbox.received.Add(int64(len(events)))
	s.inbox.lastDelivery.Store(time.Now().Unix())
	return s.Hint(context.Background(), events, Webhook) // the connection's own deadline bounds it
}

// Hint stores the events that are new, and marks their records.
func (s *Store) Hint(ctx context.Context, events []api.Event, source Source) error {
	if len(events) == 0 {
		return nil
	}
	slices.SortFunc(events, func(a, b api.Event) int { return strings.Compare(a.ID, b.ID) }) // one lock order for all callers
	horizon := s.Provider.At(time.Now()).Add(s.Overlap)
	// A stamp long before its event belongs to an earlier change, and one in the future is no version.
	explicit := func(e api.Event) bool { return !e.Stamp.Before(e.Time.Add(-s.Overlap)) && !e.Stamp.After(horizon) }
	_, err := s.DB.Inbox.ExecContext(ctx, "select "+s.DB.Private("receive")+"($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)",
		schema.Texts(events, func(e api.Event) string { return e.ID }),
		schema.Texts(events, func(e api.Event) string { return e.Type }),
		schema.Texts(events, func(e api.Event) string { return e.Resource }),
		schema.Texts(events, func(e api.Event) string { return e.Key }),
		schema.Texts(events, func(e api.Event) string { return e.Address }),
		schema.Times(events, func(e api.Event) time.Time { return e.Time }),
		schema.Times(events, func(e api.Event) time.Time { return timeIf(!e.Deleted && explicit(e), e.Stamp) }),
		schema.Times(events, func(e api.Event) time.Time { return timeIf(!e.Deleted && !explicit(e), e.Time.Add(-s.Overlap)) }),
		schema.Integers(events, func(e api.Event) int64 { return oneIf(e.Deleted) }),
		string(source))
	s.Marked.Ring()
	return err
}

func timeIf(condition bool, t time.Time) time.Time {
	if condition {
		return t
	}
	return time.Time{}
}

func oneIf(condition bool) int64 {
	if condition {
		return 1
	}
	return 0
}
