package probe

import (
	"cmp"
	"context"
	"slices"

	"github.com/apimirror/apimirror/api"
	"github.com/apimirror/apimirror/api/read"
)

const (
	// samplePages bounds each list that a check reads.
	samplePages = 10
	// sampleWindows is how far back a list is tried that has to be read in windows.
	sampleWindows = 6
)

// sample is the start of a list, with each record once.
type sample struct {
	records []api.Record
	places  map[string]int // in records, by key
	whole   bool           // the list has no more
	capped  bool           // it has reached list.cap
	total   int            // the provider's own count, or 0
	largest int            // the most records on a page
	token   string         // the last sync token
}

// readSample reads up to some pages. It skips a thin list's GETs, unless its items are too thin to have a time.
func readSample(ctx context.Context, r *read.Resource, query api.Query, maxPages int) (sample, error) {
	query.AsListed = true
	var s sample
	pages := 0
	for page, err := range r.List(ctx, query) {
		if api.KindOf(err) == api.Capped {
			s.capped = true
			return s, nil
		}
		if err != nil {
			return sample{}, err
		}
		if r.Thin() && r.Stamped() && !slices.ContainsFunc(page.Records, hasTime) {
			page.Records = r.Fatten(ctx, page.Records, query)
		}
		s.largest = max(s.largest, len(page.Records))
		s.total = max(s.total, page.Total)
		s.token = cmp.Or(page.Token, s.token)
		s.add(page.Records)
		pages++
		if pages == maxPages && page.More {
			return s, nil
		}
	}
	s.whole = true
	return s, nil
}

func (s *sample) add(records []api.Record) {
	if s.places == nil {
		s.places = map[string]int{}
	}
	for _, record := range records {
		if !s.has(record) {
			s.places[record.Key] = len(s.records)
			s.records = append(s.records, record)
		}
	}
}

func (s sample) find(key string) (api.Record, bool) {
	i, found := s.places[key]
	if !found {
		return api.Record{}, false
	}
	return s.records[i], true
}

func (s sample) has(record api.Record) bool {
	_, found := s.places[record.Key]
	return found
}

func (s sample) lacks(record api.Record) bool { return !s.has(record) }

// lacksVersion is also true for a record that has changed since.
func (s sample) lacksVersion(record api.Record) bool {
	known, found := s.find(record.Key)
	return !found || !known.Stamp.Equal(record.Stamp) || known.Deleted != record.Deleted
}
