package pull

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/apimirror/apimirror/api"
	"github.com/apimirror/apimirror/api/read"
	"github.com/apimirror/apimirror/sync/rules"
	"github.com/apimirror/apimirror/sync/store"
	"github.com/apimirror/apimirror/sync/walk"
)

// feedReader turns the provider's past events into hints.
type feedReader struct {
	*Puller
	habits walk.Habits
	tasks  *queue
}

// ReadFeed reads the feed. With many accounts, it asks for the feed of each to be read.
func (p *Puller) ReadFeed(ctx context.Context, polling Polling) error {
	if p.options.Accounts != nil {
		return p.store.FeedStreams.WantPolls(ctx, polling.Thorough, polling.Spread)
	}
	task, err := p.store.FeedStreams.Only(ctx, store.Wish{Kind: store.PollTask, Thorough: polling.Thorough})
	if err != nil {
		return err
	}
	move, err := p.feed.read(ctx, task)
	if err != nil {
		return err
	}
	return p.store.FeedStreams.Advance(ctx, move)
}

func (f *feedReader) prepare(_ context.Context, tasks []store.Task) (works []work, _ error) {
	for _, task := range tasks {
		works = append(works, func(ctx context.Context) (ended, error) {
			move, err := f.read(ctx, task)
			switch {
			case errors.Is(err, errResting):
				return f.putOff(task, restingWait, nil), nil
			case api.KindOf(err) != 0:
				return f.putOff(task, outageDelay(task.Attempts), err), nil
			}
			return ended{Result: store.Result{Task: task, Move: move}}, err
		})
	}
	return works, nil
}

func (f *feedReader) end(ctx context.Context, ends []ended) error {
	results := make([]store.Result, len(ends))
	for i, end := range ends {
		results[i] = end.Result
	}
	return f.store.FeedStreams.Finish(ctx, results)
}

func (f *feedReader) paused() bool { return false }

func (f *feedReader) read(ctx context.Context, task store.Task) (store.Move, error) {
	move, err := f.readAccount(ctx, task)
	if api.IsGone(err) {
		err = fmt.Errorf(`%w; if this API has no feed, set it to ""`, err)
	}
	if err != nil {
		return move, fmt.Errorf("read the feed: %w", err)
	}
	return move, nil
}

// readAccount reads one account's feed. If that has dropped some events unread, the account is swept.
func (f *feedReader) readAccount(ctx context.Context, task store.Task) (store.Move, error) {
	first, err := f.readers[f.options.Resources[0].Name].StreamOf(ctx, string(task.Scope))
	if err == nil {
		err = first.Prepare(ctx)
	}
	if err != nil {
		return store.Move{}, err
	}
	place, _, err := f.locate(ctx, f.store.FeedStreams, task.Stream, first.client)
	if err != nil {
		return store.Move{}, err
	}
	feed := read.NewFeed(first.client, *f.options.Feed, f.options.Resources)
	return place.pass(task.Thorough, func(from time.Time) (found bool, err error) {
		oldest := place.clock.At(time.Now()).Add(time.Hour - feed.Kept)
		gap := from.Before(oldest)
		found, err = f.readFrom(ctx, feed, first, api.Later(from, oldest))
		if api.KindOf(err) == api.Short { // a cap hides some events, just as their age would
			return found, f.sweepAll(ctx, task.Scope)
		}
		if err != nil || !gap { // a feed that keeps failing must not call for sweep after sweep
			return found, err
		}
		return found, f.sweepAll(ctx, task.Scope)
	})
}

func (f *feedReader) sweepAll(ctx context.Context, account api.Scope) (err error) {
	f.store.Log.Warn("the feed does not give all events since it was last read, so every list is read whole")
	for _, r := range f.readers {
		err = errors.Join(err, r.table.Streams.WantAllSwept(ctx, account))
	}
	return err
}

func (f *feedReader) readFrom(ctx context.Context, feed *read.EventFeed, of *Stream, from time.Time) (found bool, err error) {
	w := &walk.Walk{
		List: feed, Query: api.Query{Owner: of.Owner}, Habits: &f.habits, Overlap: f.store.Overlap, Workers: 1,
		Now:   func() time.Time { return of.client.Clock.At(time.Now()) },
		Holds: func() int64 { return math.MaxInt64 }, // a feed nearly always has earlier events
		Take: func(page api.Page) <-chan error {
			events := feed.Events(page.Records)
			for i, event := range events {
				events[i] = event.For(of.Owner.Account.Name)
			}
			return outcome(f.inbox.Hint(ctx, events, rules.Feed))
		},
	}
	err = w.Run(ctx, store.Span{From: from})
	return w.Result().Listed > 0, err
}
