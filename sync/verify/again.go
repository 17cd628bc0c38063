package verify

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/apimirror/apimirror/api"
	"github.com/apimirror/apimirror/sync/pull"
	"github.com/apimirror/apimirror/sync/rules"
	"github.com/apimirror/apimirror/sync/store"
	"github.com/apimirror/apimirror/sync/walk"
)

// maxRelisted is how many rows that the list lacked are looked for in it again, before that is taken as proven.
const maxRelisted = 20

// excuseChangesInFlight looks again at the differences that a change in flight could explain, and gives a running
// daemon time for them.
func (e *examination) excuseChangesInFlight(ctx context.Context) error {
	patience, err := e.patience(ctx)
	if err != nil {
		return err
	}
	deadline := time.Now().Add(patience)
	atOnce := pageOfKeys
	if !e.reader.HasGet() { // each batch takes a whole walk
		atOnce *= 100
	}
	for range 2 {
		if err := e.eachPage(ctx, true, atOnce, func(differences []Difference) error { return e.lookAgain(ctx, differences) }); err != nil {
			return err
		}
		if done, err := e.awaitDaemon(ctx, deadline, patience > 0); done || err != nil {
			return err
		}
	}
	return nil
}

func (e *examination) lookAgain(ctx context.Context, differences []Difference) error {
	differences, err := e.setAsideBelowLost(ctx, differences)
	if err == nil {
		differences, err = e.forgetBelowHidden(ctx, differences)
	}
	if err != nil {
		return err
	}
	if !e.reader.HasGet() {
		return e.listAgain(ctx, differences)
	}
	var mu sync.Mutex
	var reads []rules.Read
	var unlisted []Difference
	began := time.Now()
	group, working := errgroup.WithContext(ctx)
	group.SetLimit(e.reader.Concurrency())
	for _, d := range differences {
		group.Go(func() error {
			read, note, err := e.getAgain(working, d, began)
			mu.Lock()
			defer mu.Unlock()
			if read != nil {
				reads = append(reads, *read)
			} else if note != "" {
				unlisted = append(unlisted, Difference{Key: d.Key, Kind: Unlisted, Note: note, Certain: true})
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return errors.Join(e.addGets(ctx, reads), e.replace(ctx, unlisted))
}

// getAgain returns the read that replaces a first look, or why a row counts as unlisted, or neither if the first look stands.
func (e *examination) getAgain(ctx context.Context, d Difference, began time.Time) (_ *rules.Read, unlisted string, err error) {
	if e.reader.IsListOnly(d.Fields) {
		return nil, "", nil
	}
	wasListed := d.Kind != Extra && d.Kind != "" // a record that is asked for by its key has had no first look
	read, err := e.get(ctx, d, !wasListed)
	switch {
	case endsTheRun(err):
		return nil, "", err
	case err != nil && d.Kind == Extra:
		return nil, "its GET fails: " + err.Error(), nil
	case err != nil:
		e.doubt("a GET: " + err.Error())
		return nil, "", nil
	case read.Archived && wasListed:
		return nil, "", nil
	case read.Archived:
		e.evidence("leaving out the rows that their GET calls archived")
	case read.Gone && wasListed: // a record that stays listed outranks a GET that lacks it
		if listed, err := e.reader.StillListed(ctx, d.Key, began); listed || err != nil {
			return nil, "", e.doubtIfAPI("the list: ", err)
		}
	case d.Kind == Extra && !read.Gone && !read.Deleted:
		if dropped, err := e.isDropped(ctx, read, began); dropped || err != nil {
			return nil, "its GET still returns it", e.doubtIfAPI("the list: ", err)
		}
	}
	return &read, "", nil
}

// endsTheRun is true for an error that says nothing about the record: the database's, or a long pause of the API.
func endsTheRun(err error) bool {
	return err != nil && (api.KindOf(err) == 0 || api.KindOf(err) == api.Throttled)
}

func (e *examination) get(ctx context.Context, d Difference, dropped bool) (read rules.Read, err error) {
	lease := store.Lease{Key: d.Key, Address: d.Address, Decisive: true, Dropped: dropped}
	if d.Address == "" && len(e.table.Resource.AddressFields()) > 0 {
		if lease.Raw, err = e.table.Raw(ctx, d.Key); err != nil || lease.Raw == "" {
			return rules.Read{Record: api.Record{Key: d.Key}, Gone: true}, err
		}
	}
	return e.reader.Get(ctx, lease)
}

// isDropped reports whether the list has stopped returning a live record, and did not merely miss it while it changed.
func (e *examination) isDropped(ctx context.Context, read rules.Read, began time.Time) (bool, error) {
	if read.Stamp.After(e.changingFrom.Add(-2 * time.Second)) {
		return false, nil
	}
	e.mu.Lock()
	proven := e.unlisted >= maxRelisted
	e.mu.Unlock()
	if proven {
		return true, nil
	}
	listed, err := e.reader.StillListed(ctx, read.Key, began)
	if !listed {
		e.mu.Lock()
		e.unlisted++
		e.mu.Unlock()
	}
	return !listed, err
}

func (e *examination) addGets(ctx context.Context, reads []rules.Read) error {
	return e.reader.Explaining(ctx, reads, nil, func(reads []rules.Read) error { return e.add(ctx, reads, true) })
}

// listAgain lets whole lists stand in for GETs: what they do not return is gone.
func (e *examination) listAgain(ctx context.Context, differences []Difference) error {
	var mu sync.Mutex
	absent := map[string]bool{}
	var keys []string
	for _, d := range differences {
		absent[d.Key] = true
		keys = append(keys, d.Key)
	}
	began := time.Now()
	take := func(reads []rules.Read) error {
		mu.Lock()
		defer mu.Unlock()
		var wanted []rules.Read
		for _, read := range reads {
			if _, isWanted := absent[read.Key]; isWanted {
				wanted = append(wanted, read)
				absent[read.Key] = false
			}
		}
		return e.add(ctx, wanted, true)
	}
	sink := e.reader.NewSink(ctx, take)
	err := e.reader.EachStreamOf(ctx, keys, func(ctx context.Context, s *pull.Stream) error {
		for _, query := range s.Queries() {
			query.Background = true
			if err := s.NewWalk(query, sink).RunWhole(ctx, walk.Whole{Began: e.changingFrom.Add(-time.Second)}); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	var gone []rules.Read
	for key, isAbsent := range absent {
		if isAbsent {
			gone = append(gone, rules.Read{Record: api.Record{Key: key, Began: began}, Gone: true})
		}
	}
	for batch := range slices.Chunk(gone, pageOfKeys) {
		if err := e.add(ctx, batch, true); err != nil {
			return err
		}
	}
	return nil
}
