package jobs

import (
	"context"
	"sync"
	"time"
)

// Batcher shares commits. A lone item is flushed at once, and those that arrive meanwhile go together.
type Batcher[T any] struct {
	flush    func([]T) error
	size     func(T) int
	maxSize  int
	mu       sync.Mutex
	idle     int // flushers that may still be started
	items    []T
	outcomes []chan error

	// With a Gather time, a flush waits that long at most for as many items as were under way during the last one.
	// Senders that wait for each answer then share one commit, where they would otherwise take turns in two groups.
	Gather   time.Duration
	expected int    // how many that was
	complete Wakeup // rings when they have come
}

// NewBatcher runs at most the given number of flushes at once. A batch ends with the item that takes it to maxSize.
func NewBatcher[T any](flushers, maxSize int, size func(T) int, flush func([]T) error) *Batcher[T] {
	return &Batcher[T]{flush: flush, size: size, maxSize: maxSize, idle: flushers}
}

// Add returns a channel that yields the error of the item's flush.
func (b *Batcher[T]) Add(item T) <-chan error {
	outcome := make(chan error, 1)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.items = append(b.items, item)
	b.outcomes = append(b.outcomes, outcome)
	if len(b.items) == b.expected {
		b.complete.Ring()
	}
	if b.idle > 0 {
		b.idle--
		go b.work()
	}
	return outcome
}

func (b *Batcher[T]) work() {
	for {
		items, outcomes := b.take()
		if len(items) == 0 {
			return
		}
		err := Guard(func() error { return b.flush(items) })
		b.mu.Lock()
		complete := NewWakeup()
		b.complete = complete
		b.expected = len(items) + len(b.items)
		gather := b.Gather > 0 && b.expected > 1
		b.mu.Unlock()
		for _, outcome := range outcomes {
			outcome <- err
		}
		if gather {
			complete.Wait(context.Background(), b.Gather)
		}
	}
}

// take gives the next batch. If there is none, the calling flusher counts as idle again.
func (b *Batcher[T]) take() (items []T, outcomes []chan error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	n := 0
	for size := 0; n < len(b.items) && size < b.maxSize; n++ {
		size += b.size(b.items[n])
	}
	if n == 0 {
		b.idle++
	}
	items, outcomes = b.items[:n], b.outcomes[:n]
	// Copied, so that what is left does not keep the flushed items in memory.
	b.items = append([]T(nil), b.items[n:]...)
	b.outcomes = append([]chan error(nil), b.outcomes[n:]...)
	return items, outcomes
}
