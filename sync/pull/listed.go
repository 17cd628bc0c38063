package pull

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/sync/singleflight"

	"github.com/apimirror/apimirror/api"
	"github.com/apimirror/apimirror/sync/walk"
)

// listing answers for many records whether their list still has them.
type listing struct {
	reading singleflight.Group // by scope

	mu   sync.Mutex
	last *keyList
}

// keyList is the keys of a whole stream.
type keyList struct {
	scope api.Scope
	began time.Time
	keys  []uint64 // their hashes, sorted
}

func (s *Stream) firstPage(ctx context.Context, query api.Query) (api.Page, error) {
	query.InOrder = true
	for page, err := range s.source.List(ctx, query) {
		return page, err
	}
	return api.Page{}, nil
}

func (s *Stream) inOrderFrom(query api.Query, from time.Time) api.Query {
	query.InOrder = true
	if s.resource.Bounded() {
		query.From = from
	}
	return query
}

// search looks for a key in each list, from a time on, until enough says that a list's pages have gone past it. It
// returns the zero Record if it is in none.
func (s *Stream) search(ctx context.Context, key string, from time.Time, enough func(page api.Page, n int) bool) (api.Record, error) {
	for _, query := range s.Queries() {
		pages := 0
		for page, err := range s.source.List(ctx, s.inOrderFrom(query, from)) {
			if err != nil {
				return api.Record{}, err
			}
			if i := slices.IndexFunc(page.Records, func(listed api.Record) bool { return listed.Key == key }); i >= 0 {
				return page.Records[i], nil
			}
			pages++
			if enough(page, pages) {
				break
			}
		}
	}
	return api.Record{}, nil
}

// findListed looks for a record in the list, from its update time on. It gives up after some pages, or with 0 at the end.
func (s *Stream) findListed(ctx context.Context, record api.Record, maxPages int) (api.Record, error) {
	enough := func(page api.Page, n int) bool { return n == maxPages || s.isPast(page, record.Stamp) }
	return s.search(ctx, record.Key, record.Stamp, enough)
}

// isPast reports whether most of a page of an ordered list is later than a time.
func (r *Reader) isPast(page api.Page, stamp time.Time) bool {
	return r.isOrdered() && len(page.Records) > 0 && page.Records[len(page.Records)/2].Listed.After(stamp)
}

// StillListed reports whether the list has a record, by a read that began after the given time.
func (r *Reader) StillListed(ctx context.Context, key string, after time.Time) (bool, error) {
	s, err := r.StreamOf(ctx, key)
	if err != nil || s.lacking > 0 {
		return false, err
	}
	return s.stillListed(ctx, key, after)
}

func (s *Stream) stillListed(ctx context.Context, key string, after time.Time) (bool, error) {
	// The bound of a nested resource may never have been tried.
	if s.parent == nil && s.isOrdered() && !s.resource.Traits().Fallback {
		raw, err := s.table.Raw(ctx, key)
		if err != nil {
			return false, err
		}
		if raw != "" {
			return s.stillListedInOrder(ctx, api.Record{Key: key, Stamp: s.resource.Stamp(raw)})
		}
	}
	return s.inListing(ctx, key, after)
}

// stillListedInOrder looks where the row's version would be, and among the changes that polls may have yet to bring.
func (s *Stream) stillListedInOrder(ctx context.Context, stored api.Record) (bool, error) {
	began := time.Now()
	found, err := s.findListed(ctx, stored, 0)
	if err != nil || found.Key != "" {
		return found.Key != "" && !found.Deleted, err
	}
	stream, err := s.table.Streams.Get(ctx, s.scope)
	if err != nil {
		return false, err
	}
	return s.inTail(ctx, stored.Key, api.Later(stream.Settled.Time, stored.Stamp), time.Since(began))
}

// inListing reads the whole list, unless a recent enough reading is at hand or under way.
func (s *Stream) inListing(ctx context.Context, key string, after time.Time) (bool, error) {
	l := &s.listing
	l.mu.Lock()
	last := l.last
	l.mu.Unlock()
	for last == nil || last.scope != s.scope || last.began.Before(after) {
		shared, err, _ := l.reading.Do(string(s.scope), func() (any, error) { return s.listKeys(ctx) })
		if err != nil {
			return false, err
		}
		last = shared.(*keyList)
	}
	l.mu.Lock()
	l.last = last
	l.mu.Unlock()
	_, found := slices.BinarySearch(last.keys, xxhash.Sum64String(key))
	return found, nil
}

func (s *Stream) listKeys(ctx context.Context) (*keyList, error) {
	var mu sync.Mutex
	listed := &keyList{scope: s.scope, began: time.Now()}
	take := func(page api.Page) <-chan error {
		mu.Lock()
		defer mu.Unlock()
		for _, record := range page.Records {
			if !record.Deleted {
				listed.keys = append(listed.keys, xxhash.Sum64String(record.Key))
			}
		}
		return outcome(nil)
	}
	for _, query := range s.Queries() {
		read := func() error { return s.NewWalk(query, take).RunWhole(ctx, walk.Whole{Began: providerNow(s.client)}) }
		if err := s.WithFallback(ctx, read); err != nil {
			return nil, err
		}
	}
	slices.Sort(listed.keys)
	return listed, nil
}
