package pull

import (
	"cmp"
	"context"
	"time"

	"github.com/apimirror/apimirror/api"
	"github.com/apimirror/apimirror/api/transport"
	"github.com/apimirror/apimirror/schema/pg"
	"github.com/apimirror/apimirror/sync/store"
)

// place is a stream's cursor, as one poll finds it.
type place struct {
	streams *store.Streams
	scope   api.Scope
	clock   *transport.Clock
	overlap time.Duration
	at      store.Cursor
	// limit is the furthest that this poll may move it. The head stays short of the present second, in which more changes
	// may get the same stamp.
	limit store.Cursor
}

// clockNoise is how far two estimates of the provider's clock may differ although nobody has set it.
const clockNoise = 3 * time.Second

// locate reads a cursor. If the provider's clock has been set back, later changes have got earlier times, so it goes back as far.
func (p *Puller) locate(ctx context.Context, streams *store.Streams, stream store.Stream, client *transport.Client) (_ *place, setBack bool, err error) {
	now := providerNow(client)
	overlap := p.store.Overlap
	byPresentClock := func(moment pg.Time) time.Time { return client.Clock.At(p.store.DB.Clock.Local(moment.Time)) }
	limit := store.Cursor{Head: now.Add(-time.Second), Settled: now.Add(-overlap)}
	born := byPresentClock(stream.BornAt).Add(-overlap - time.Second)
	at := store.Cursor{Head: cmp.Or(stream.Head.Time, born), Settled: cmp.Or(stream.Settled.Time, born), Tokens: stream.Tokens}

	fresh := byPresentClock(stream.FreshAt)
	clocksHaveParted := !stream.FreshAt.IsZero() && at.Settled.Sub(fresh) > clockNoise
	// With both clocks set back alike, only this shows it, and nothing shows how far.
	isInTheFuture := at.Head.Sub(limit.Head) > clockNoise
	setBack = clocksHaveParted || isInTheFuture
	if setBack {
		at.Settled = api.Earlier(at.Settled, fresh)
		at.Head = at.Settled
		err = streams.Rewind(ctx, stream.Scope, api.Earlier(at.Settled, limit.Settled))
	}
	at.Head = api.Earlier(at.Head, limit.Head)
	at.Settled = api.Earlier(at.Settled, limit.Settled)
	return &place{streams: streams, scope: stream.Scope, clock: &client.Clock, overlap: overlap, at: at, limit: limit}, setBack, err
}

func (p *place) move(to store.Cursor) store.Move {
	return store.Move{Scope: p.scope, To: to, Clock: p.clock}
}

// isQuiet reports whether one pass serves both cursors, as when nothing happens.
func (p *place) isQuiet() bool { return !p.at.Head.After(p.limit.Settled) }

// pass reads a list that has no order, and so no end short of the present. To list a change about twice, it goes back to
// the settled cursor only once an overlap.
func (p *place) pass(thorough bool, read func(from time.Time) (found bool, err error)) (store.Move, error) {
	from := p.at.Head
	var next store.Cursor
	settlingIsDue := p.limit.Settled.Sub(p.at.Settled) >= p.overlap
	if thorough || p.isQuiet() || settlingIsDue {
		from = p.at.Settled
		next.Settled = p.limit.Settled
	}
	found, err := read(from)
	if err != nil {
		return store.Move{}, err
	}
	if found {
		next.Head = p.limit.Head
	}
	return p.move(next), nil
}
