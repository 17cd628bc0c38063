package pull

import (
	"context"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// faults are the database's latest errors in serving marks. The fetcher tries for ever, but whoever waits for it must not.
type faults struct {
	mu     sync.Mutex
	recent []fault
	logged rate.Sometimes
}

type fault struct {
	at  time.Time
	err error
}

const maxFaults = 5

func (p *Puller) fault(ctx context.Context, err error) {
	if ctx.Err() != nil {
		return
	}
	f := &p.faults
	f.mu.Lock()
	defer f.mu.Unlock()
	f.recent = append(f.recent[max(0, len(f.recent)-maxFaults+1):], fault{time.Now(), err})
	f.logged.Do(func() { p.store.Log.Error("cannot work on the marked records; trying again", "error", err) })
}

// Fault returns an error if serving marks has failed again and again since the given time.
func (p *Puller) Fault(since time.Time) error {
	f := &p.faults
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.recent) < maxFaults || f.recent[0].at.Before(since) {
		return nil
	}
	return f.recent[maxFaults-1].err
}
