package pull

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/apimirror/apimirror/api"
)

// maxFetchedKeys bounds the memory. A record beyond it costs another GET if it is listed again.
const maxFetchedKeys = 250_000

// fetchedKeys are those of the thin items whose GETs a sweep has committed.
type fetchedKeys struct {
	mu     sync.Mutex
	hashes map[uint64]bool
}

// addOnceWritten passes on the outcome of a write. A record that was not committed has to be fetched again.
func (f *fetchedKeys) addOnceWritten(records []api.Record, written <-chan error) <-chan error {
	var hashes []uint64
	for _, record := range records {
		if record.Problem == "" {
			hashes = append(hashes, xxhash.Sum64String(record.Key))
		}
	}
	done := make(chan error, 1)
	go func() {
		err := <-written
		if err == nil {
			f.add(hashes)
		}
		done <- err
	}()
	return done
}

func (f *fetchedKeys) add(hashes []uint64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.hashes == nil {
		f.hashes = map[uint64]bool{}
	}
	if len(f.hashes) >= maxFetchedKeys {
		return
	}
	for _, hash := range hashes {
		f.hashes[hash] = true
	}
}

// among gives those of some records that have been fetched.
func (f *fetchedKeys) among(records []api.Record) []api.Record {
	f.mu.Lock()
	defer f.mu.Unlock()
	isNew := func(record api.Record) bool { return !f.hashes[xxhash.Sum64String(record.Key)] }
	return slices.DeleteFunc(slices.Clone(records), isNew)
}

// stampsOfFetched is Table.StampsOf for only the rows that this sweep has compared with their GETs.
func (s *Stream) stampsOfFetched(ctx context.Context, records []api.Record) (map[string]time.Time, error) {
	fetched := s.fetched.among(records)
	if len(fetched) == 0 {
		return nil, nil
	}
	return s.table.StampsOf(ctx, fetched)
}
