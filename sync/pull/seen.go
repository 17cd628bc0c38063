package pull

import (
	"strings"
	"sync"

	"github.com/apimirror/apimirror/api"
)

// maxUnsaved bounds the keys that a sweep keeps in memory.
const maxUnsaved = 20_000

// seenKeys gathers what a sweep has listed. It has a lock of its own, so that no page waits while earlier keys are saved.
type seenKeys struct {
	mu   sync.Mutex
	keys []string
}

// add reports whether the keys have to be saved now.
func (s *seenKeys) add(records []api.Record) (full bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, record := range records {
		s.keys = append(s.keys, strings.Clone(record.Key)) // or it would keep its whole page in memory
	}
	return len(s.keys) >= maxUnsaved
}

// moveTo appends the keys to others, and forgets them.
func (s *seenKeys) moveTo(others []string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	others = append(others, s.keys...)
	s.keys = nil
	return others
}
