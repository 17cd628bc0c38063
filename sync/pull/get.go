package pull

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/apimirror/apimirror/api"
	"github.com/apimirror/apimirror/api/read"
	"github.com/apimirror/apimirror/api/transport"
	"github.com/apimirror/apimirror/sync/rules"
	"github.com/apimirror/apimirror/sync/store"
)

// getProof is what is known about whether the GET's path is right. A wrong one gives 404, or another record, for every id.
type getProof struct {
	found atomic.Bool // some GET has given its own record

	mu      sync.Mutex
	triedAt time.Time
	scope   api.Scope
	tried   []api.Outcome // of the GETs of some listed records
}

var (
	errGetFindsNothing = api.Mismatch(`get.path, or set it to "" if the API has no GET`, "the GET answers 404 for records that the list has")
	errStillListed     = api.Mismatch("get.path and get.gone", "the GET says that it is gone, but the list still has it")
)

// Get reads one record, with no effect on the mirror. One whose ancestor has no row counts as gone.
func (r *Reader) Get(ctx context.Context, lease store.Lease) (rules.Read, error) {
	s, err := r.StreamOf(ctx, lease.Key)
	if err != nil || s.lacking > 0 {
		return rules.Read{Record: api.Record{Key: lease.Key, Began: time.Now()}, Gone: true}, err
	}
	return s.get(ctx, lease, true)
}

func (s *Stream) get(ctx context.Context, lease store.Lease, background bool) (rules.Read, error) {
	if err := s.TryGet(ctx); err != nil {
		return rules.Read{}, err
	}
	if lease.Decisive {
		ctx = transport.WithNewSession(ctx)
	}
	lookup := s.source.Lookup(ctx, api.Ref{Key: lease.Key, Owner: s.Owner, Fields: cmp.Or(lease.Address, lease.Raw), Background: background})
	read := rules.Read{Record: lookup.Record, Sure: true, ByGet: true}
	isUntried := s.mayDropGet() && !s.getProof.found.Load()
	switch {
	case lookup.Outcome == api.Archived:
		read.Archived = true
		return read, s.ping(ctx, read.Began.Add(-5*time.Second)) // a token that has lost its rights may get the same status
	case isUntried && lookup.Outcome != api.Found: // its list is empty
		read.Gone = true
		return read, nil
	case lookup.Outcome == api.Found && s.parent != nil:
		return s.confirmParent(ctx, lease, read)
	case lookup.Outcome == api.Found:
		s.getProof.found.Store(true)
	case lookup.Outcome == api.Gone:
		read.Gone = true
		return read, s.confirmGone(ctx, lease, read.Began)
	case lookup.Outcome == api.Replaced && lease.Dropped && s.getsGiveOwnIDs(ctx):
		// The list has dropped the id, and it leads to another record: the two were merged.
		read.Gone = true
		return read, nil
	}
	return read, lookup.Err
}

// confirmParent asks the list where a GET that does not name the parent cannot tell whether the record is this parent's.
func (s *Stream) confirmParent(ctx context.Context, lease store.Lease, read rules.Read) (rules.Read, error) {
	if s.resource.GetNamesParent() || read.Deleted {
		return read, nil
	}
	if !lease.Dropped {
		if raw, err := s.table.Raw(ctx, lease.Key); err != nil || raw != "" {
			return read, err
		}
	}
	listed, err := s.stillListed(ctx, lease.Key, read.Began)
	if err != nil || listed {
		return read, err
	}
	return rules.Read{Record: api.Record{Key: lease.Key, Began: read.Began}, Sure: true, Gone: true, Moved: true}, nil
}

// confirmGone returns an error if a 404 that could delete a row is not to be believed.
func (s *Stream) confirmGone(ctx context.Context, lease store.Lease, began time.Time) error {
	if !lease.Decisive {
		return nil
	}
	if err := s.confirmCredentials(ctx, began.Add(-5*time.Second)); err != nil { // many deletes share the question
		return err
	}
	if !s.getProof.found.Load() && areAllGone(s.tryListed(ctx)) {
		return errGetFindsNothing
	}
	if lease.Dropped || lease.NotFoundAt.IsZero() {
		return nil
	}
	overlapLater := s.store.DB.Clock.Local(lease.NotFoundAt.Add(s.store.Overlap))
	if began.Before(overlapLater.Add(-10 * time.Millisecond)) { // too early to count as a second 404
		return nil
	}
	listed, err := s.stillListed(ctx, lease.Key, overlapLater)
	if listed {
		return errStillListed
	}
	return err
}

func areAllGone(outcomes []api.Outcome) bool {
	isOther := func(o api.Outcome) bool { return o != api.Gone }
	return len(outcomes) > 0 && !slices.ContainsFunc(outcomes, isOther)
}

func (s *Stream) getsGiveOwnIDs(ctx context.Context) bool {
	tried := s.tryListed(ctx)
	return slices.Contains(tried, api.Found) && !slices.Contains(tried, api.Replaced)
}

// tryListed makes GETs of some listed records. Callers within a second share them. A list that fails gives none.
func (s *Stream) tryListed(ctx context.Context) []api.Outcome {
	proof := &s.getProof
	proof.mu.Lock()
	defer proof.mu.Unlock()
	if time.Since(proof.triedAt) < time.Second && proof.scope == s.scope {
		return proof.tried
	}
	listed, _ := s.someListed(ctx)
	proof.tried = nil
	for _, record := range listed {
		proof.tried = append(proof.tried, s.source.Lookup(ctx, s.refTo(record)).Outcome)
	}
	if slices.Contains(proof.tried, api.Found) {
		proof.found.Store(true)
	}
	proof.triedAt = time.Now()
	proof.scope = s.scope
	return proof.tried
}

// someListed gives up to three live records from the start of the stream.
func (s *Stream) someListed(ctx context.Context) ([]api.Record, error) {
	for _, query := range s.Queries() {
		query.Size = min(s.resource.PageSize(), 20)
		if s.resource.Thin() { // each item costs a GET
			query.Size = min(query.Size, 3)
		}
		page, err := s.firstPage(ctx, query)
		if err != nil {
			return nil, err
		}
		live := slices.DeleteFunc(page.Records, func(record api.Record) bool { return record.Deleted })
		if len(live) > 0 {
			return read.Spread(live), nil
		}
	}
	return nil, nil
}
