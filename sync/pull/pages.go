package pull

import (
	"context"
	"runtime"
	"time"

	"github.com/apimirror/apimirror/api"
	"github.com/apimirror/apimirror/sync/jobs"
	"github.com/apimirror/apimirror/sync/rules"
	"github.com/apimirror/apimirror/sync/store"
	"github.com/apimirror/apimirror/sync/walk"
)

// Handler takes a batch of reads. It may be called again with the same ones.
type Handler func([]rules.Read) error

// Sink takes a page, and yields once its records have been handled.
type Sink func(api.Page) <-chan error

// writers is how many batches of sweeps are written at once.
func writers() int { return min(max(2, runtime.NumCPU()/2), 4) }

// NewSink hands the pages of any of the resource's streams to handle, in shared batches, several at once.
func (r *Reader) NewSink(ctx context.Context, handle Handler) Sink {
	flush := func(pages []api.Page) error { return r.handlePages(ctx, pages, handle) }
	return jobs.NewBatcher(writers(), batchBytes, walk.PageBytes, flush).Add
}

func (r *Reader) handlePages(ctx context.Context, pages []api.Page, handle Handler) error {
	records := make([][]api.Record, len(pages))
	for i, page := range pages {
		records[i] = page.Records
	}
	reads := r.table.Reads(records...)
	if err := r.noteOddRecords(ctx, reads); err != nil {
		return err
	}
	return r.Explaining(ctx, reads, pages, handle)
}

// listedPage is a page on its way to the table. Those of many small streams share a transaction.
type listedPage struct {
	api.Page
	origin store.Origin
	ctx    context.Context // of the daemon or the command, so it is the same for all
}

func (p listedPage) bytes() int { return walk.PageBytes(p.Page) }

func (r *Reader) applyPages(listed []listedPage) error {
	ctx := listed[0].ctx
	byOrigin := map[store.Origin][]api.Page{}
	for _, page := range listed {
		byOrigin[page.origin] = append(byOrigin[page.origin], page.Page)
	}
	for origin, pages := range byOrigin {
		if err := r.handlePages(ctx, pages, r.applier(ctx, origin)); err != nil {
			return err
		}
	}
	return nil
}

func (r *Reader) applier(ctx context.Context, origin store.Origin) Handler {
	return func(reads []rules.Read) error { return r.table.Apply(ctx, reads, origin) }
}

// NewWalk prepares a walk of one of the stream's lists.
func (s *Stream) NewWalk(query api.Query, sink Sink) *walk.Walk {
	list := s.source
	if s.parent != nil {
		list = watchedBound{list}
	}
	if s.learned.countHasHidden.Load() {
		list = withoutCount{list}
	}
	return &walk.Walk{
		List: list, Query: query, Habits: &s.learned.habits, Overlap: s.store.Overlap, Workers: s.client.Concurrency(), Take: sink,
		Now: func() time.Time { return s.client.Clock.At(time.Now()) },
	}
}

// applying is a walk that writes what it reads.
func (s *Stream) applying(ctx context.Context, query api.Query, origin store.Origin) *walk.Walk {
	batcher := s.urgent
	if query.Background {
		batcher = s.later
	}
	write := func(page api.Page) <-chan error {
		if origin.Whole {
			page.Records = s.table.PassOverKnown(page.Records)
		}
		if len(page.Records) == 0 {
			return outcome(nil)
		}
		return batcher.Add(listedPage{Page: page, origin: origin, ctx: ctx})
	}
	return s.NewWalk(query, func(page api.Page) <-chan error {
		page = withoutUnchanged(page)
		if origin.Whole && s.resource.Thin() {
			return s.fetched.addOnceWritten(page.Records, write(page))
		}
		return write(page)
	})
}

// outcome is for a Sink that has its result at once.
func outcome(err error) <-chan error {
	done := make(chan error, 1)
	done <- err
	return done
}
