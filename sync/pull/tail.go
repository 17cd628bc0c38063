package pull

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/apimirror/apimirror/api"
	"github.com/apimirror/apimirror/sync/jobs"
)

// maxTailWait is short, since a record that waits for others takes up the room of a hint.
const maxTailWait = time.Second

// tails lets records share a read of the latest changes of an ordered list, which may be many pages.
//
// A record joins only a read that has not begun. An earlier one would miss it if it has left its old place since.
type tails struct {
	lastTook atomic.Int64 // a time.Duration

	mu      sync.Mutex
	waiting map[api.Scope]*tailRead // the read that has not begun
	running map[api.Scope]*tailRead
}

// tailRead is one read from a time to the list's end. Its results hold once done is closed.
type tailRead struct {
	from   time.Time       // the earliest that any of its records needs
	listed map[string]bool // has an entry for each of its records
	err    error
	done   chan struct{}
}

// inTail reports whether the list has a record from a time on, by a read that begins after this call. placeTook is how
// long the look at the record's old place took.
func (s *Stream) inTail(ctx context.Context, key string, from time.Time, placeTook time.Duration) (bool, error) {
	read, isFirst := s.tails.join(s.scope, key, from)
	if isFirst {
		// Records that were due with this one need about as long to get here. A costly read is worth a longer wait.
		cost := max(placeTook, time.Duration(s.tails.lastTook.Load()))
		jobs.Sleep(ctx, min(2*cost, maxTailWait))
		s.tails.run(s.scope, read, func() error { return s.readTail(ctx, read) })
	}
	select {
	case <-read.done:
		return read.listed[key], read.err
	case <-ctx.Done():
		return false, ctx.Err()
	}
}

func (t *tails) join(scope api.Scope, key string, from time.Time) (read *tailRead, isFirst bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.waiting == nil {
		t.waiting = map[api.Scope]*tailRead{}
		t.running = map[api.Scope]*tailRead{}
	}
	read = t.waiting[scope]
	isFirst = read == nil
	if isFirst {
		read = &tailRead{from: from, listed: map[string]bool{}, done: make(chan struct{})}
		t.waiting[scope] = read
	}
	if from.Before(read.from) {
		read.from = from
	}
	read.listed[key] = false
	return read, isFirst
}

// run begins a read once the stream's last one has ended. Until then, more records can join it.
func (t *tails) run(scope api.Scope, read *tailRead, work func() error) {
	t.mu.Lock()
	last := t.running[scope]
	t.mu.Unlock()
	if last != nil {
		<-last.done
	}

	t.mu.Lock()
	delete(t.waiting, scope)
	t.running[scope] = read
	t.mu.Unlock()

	began := time.Now()
	read.err = jobs.Guard(work) // after a panic, the others must neither hang nor take their records for gone
	t.lastTook.Store(int64(time.Since(began)))

	t.mu.Lock()
	delete(t.running, scope)
	t.mu.Unlock()
	close(read.done)
}

// readTail stops early only when it has found all of its records.
func (s *Stream) readTail(ctx context.Context, read *tailRead) error {
	lacking := len(read.listed)
	for _, query := range s.Queries() {
		for page, err := range s.source.List(ctx, s.inOrderFrom(query, read.from)) {
			if err != nil {
				return err
			}
			for _, record := range page.Records {
				isFound, isWanted := read.listed[record.Key]
				if isWanted && !isFound && !record.Deleted {
					read.listed[record.Key] = true
					lacking--
				}
			}
			if lacking == 0 {
				return nil
			}
		}
	}
	return nil
}
