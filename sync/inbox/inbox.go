package inbox

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/apimirror/apimirror/api"
	"github.com/apimirror/apimirror/api/transport"
	"github.com/apimirror/apimirror/schema/pg"
	"github.com/apimirror/apimirror/sync/jobs"
	"github.com/apimirror/apimirror/sync/rules"
)

const (
	maxInboxBatch = 2000
	// Lull is the silence that ends a flood of deliveries, and floodSize the number that begins one.
	Lull      = 10 * time.Millisecond
	floodSize = 8
	// maxSpoolAge is how long a flood may put off its marks.
	maxSpoolAge = time.Second
)

// Inbox makes deliveries durable. Normally that includes their marks. In a flood, a batch is only appended to a spool,
// which costs the same whatever its size, and the spool is turned into events and marks in bulk.
type Inbox struct {
	db       *pg.DB
	provider *transport.Clock
	overlap  time.Duration
	marked   jobs.Wakeup
	toSpool  *pg.Prepared

	batcher   *jobs.Batcher[[]api.Event]
	lone      atomic.Pointer[api.Event] // see LoneHint
	delivered atomic.Bool               // see Delivered
	lastAt    atomic.Int64              // of the last delivery, in Unix microseconds
	sinceLull atomic.Int64              // how many events have come
	spooledAt atomic.Int64              // of the oldest batch that this process has left in the spool, or 0
	checkedAt atomic.Int64              // when the spool was last emptied
}

// New rings marked whenever there may be new marks.
func New(db *pg.DB, provider *transport.Clock, overlap time.Duration, marked jobs.Wakeup) *Inbox {
	in := &Inbox{db: db, provider: provider, overlap: overlap, marked: marked}
	in.toSpool = db.Prepare("insert into " + db.Private("spool") + " values ($1, $2, $3, $4, $5, $6, $7, $8, $9)")
	in.batcher = jobs.NewBatcher(1, maxInboxBatch, func(events []api.Event) int { return len(events) }, in.commitDeliveries)
	in.batcher.Gather = time.Millisecond
	return in
}

// Delivered reports whether a webhook has come since it was last asked.
func (in *Inbox) Delivered() bool { return in.delivered.Swap(false) }

func since(at *atomic.Int64) time.Duration { return time.Since(time.UnixMicro(at.Load())) }

// Receive stores a delivery's events.
func (in *Inbox) Receive(events []api.Event) <-chan error { return in.batcher.Add(events) }

// Flooded reports whether deliveries are arriving without a break.
func (in *Inbox) Flooded() bool {
	return in.sinceLull.Load() >= floodSize && since(&in.lastAt) < Lull
}

// commitDeliveries is not cancelled: the connection's own deadline bounds it.
func (in *Inbox) commitDeliveries(deliveries [][]api.Event) error {
	events := slices.Concat(deliveries...)
	in.delivered.Store(true)
	if since(&in.lastAt) > Lull {
		in.sinceLull.Store(0)
	}
	defer func() { in.lastAt.Store(time.Now().UnixMicro()) }()
	isFlood := in.sinceLull.Add(int64(len(events))) >= floodSize
	if !isFlood || len(events) == 0 {
		return in.Hint(context.Background(), events, rules.Webhook)
	}
	return in.spool(events)
}

// Hint stores the events that are new, and marks their records.
func (in *Inbox) Hint(ctx context.Context, events []api.Event, source rules.Source) error {
	if len(events) == 0 {
		return nil
	}
	slices.SortFunc(events, func(a, b api.Event) int { return strings.Compare(a.ID, b.ID) }) // one lock order for all callers
	query := "select " + in.db.Private("receive") + "($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)"
	_, err := in.db.Inbox.ExecContext(ctx, query, append(in.hintParams(events), string(source))...)
	if len(events) == 1 && err == nil {
		in.lone.Store(&events[0])
	}
	in.marked.Ring()
	return err
}

// LoneHint is an event that has just arrived by itself, or nil. It spares that event the wait for a count of the backlogs.
func (in *Inbox) LoneHint() *api.Event { return in.lone.Swap(nil) }

// hintParams has an array for each of the spool's columns, which are also the arguments of receive(). The two after the
// events' times say what version a read has to show: the one that an event names, or else a guess from the event's time.
func (in *Inbox) hintParams(events []api.Event) []any {
	horizon := in.provider.At(time.Now()).Add(in.overlap)
	// A stamp long before its event belongs to an earlier change, and one in the future is no version.
	explicit := func(e api.Event) bool { return !e.Stamp.Before(e.Time.Add(-in.overlap)) && !e.Stamp.After(horizon) }
	return []any{
		pg.Texts(events, func(e api.Event) string { return e.ID }),
		pg.Texts(events, func(e api.Event) string { return e.Type }),
		pg.Texts(events, func(e api.Event) string { return e.Resource }),
		pg.Texts(events, func(e api.Event) string { return e.Key }),
		pg.Texts(events, func(e api.Event) string { return e.Address }),
		pg.Times(events, func(e api.Event) time.Time { return e.Time }),
		pg.Times(events, func(e api.Event) time.Time { return pg.TimeIf(!e.Deleted && explicit(e), e.Stamp) }),
		pg.Times(events, func(e api.Event) time.Time { return pg.TimeIf(!e.Deleted && !explicit(e), e.Time.Add(-in.overlap)) }),
		pg.Flags(events, func(e api.Event) bool { return e.Deleted }),
	}
}
