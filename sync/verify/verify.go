package verify

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/apimirror/apimirror/api"
	"github.com/apimirror/apimirror/sync/pull"
	"github.com/apimirror/apimirror/sync/rules"
	"github.com/apimirror/apimirror/sync/store"
)

const (
	pageOfKeys = 1000
	// maxReading bounds memory. Waiting for the daemon takes no place among them.
	maxReading = 4
	// maxDoubts keeps a resource whose every list fails from filling the report.
	maxDoubts = 10
)

// Report is told each difference, by resource and in the order of keys.
type Report func(soFar Result, d Difference)

// examination is the verifying of one resource.
type examination struct {
	*comparison
	reader *pull.Reader
	store  *store.Store
	sink   pull.Sink // compares listed pages

	mu       sync.Mutex
	result   Result
	sample   []api.Record // spread over the list
	unread   []string     // the scopes whose lists failed
	unlisted int          // how many rows a second reading of the list has lacked too
}

// Run compares resources with the provider, all at once. A key limits it to one record of each.
func Run(ctx context.Context, s *store.Store, readers []*pull.Reader, key string, report Report) (results []Result, err error) {
	examinations := make([]*examination, len(readers))
	reading := make(chan struct{}, maxReading)
	group, working := errgroup.WithContext(ctx)
	for i, reader := range readers {
		c, err := begin(ctx, s, reader)
		if err != nil {
			return nil, err
		}
		defer func() { _ = c.close(context.WithoutCancel(ctx)) }() // a later run removes what this leaves
		result := Result{Resource: c.name, Doubts: []string{}, Evidence: []string{}}
		examinations[i] = &examination{comparison: c, reader: reader, store: s, result: result}
	}
	for _, e := range examinations {
		group.Go(func() error {
			if err := e.examine(working, key, reading); err != nil {
				return fmt.Errorf("compare %s: %w", e.name, err)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	for _, e := range examinations {
		if err := e.report(ctx, report); err != nil {
			return nil, err
		}
		results = append(results, e.result)
	}
	return results, nil
}

func (e *examination) examine(ctx context.Context, key string, reading chan struct{}) error {
	reading <- struct{}{}
	err := e.read(ctx, key)
	<-reading
	if err == nil {
		err = e.excuseChangesInFlight(ctx)
	}
	if err == nil && key == "" {
		err = e.checkDerived(ctx)
	}
	return e.doubtIfAPI("", err)
}

func (e *examination) read(ctx context.Context, key string) error {
	now, err := e.reader.Begin(ctx)
	if err != nil {
		return err
	}
	e.changingFrom = now
	e.sink = e.reader.NewSink(ctx, func(reads []rules.Read) error {
		e.keepSample(reads)
		return e.add(ctx, reads, false)
	})
	if key != "" {
		e.result.Compared = 1
		return e.lookAgain(ctx, []Difference{{Key: key}})
	}
	if err := e.readAll(ctx); err != nil {
		return err
	}
	if start := e.table.Resource.Traits().Start; !start.IsZero() {
		e.evidence("leaving out what is older than its start, " + start.UTC().Format(time.DateOnly))
	}
	for above := e.table.Resource.Parent; above != nil; above = above.Parent {
		if !above.Traits().Start.IsZero() {
			e.evidence("leaving out what lies below the " + above.Name + " that are older than their start")
		}
	}
	read, resting := e.reader.Accounts()
	for _, name := range resting {
		e.doubt("the account " + name + " was not compared, since it is paused or cannot be read: `apimirror account list` says which")
	}
	return e.addUnseen(ctx, e.unread, read)
}

// doubtIfAPI turns an error of the API into a doubt, and returns any other.
func (e *examination) doubtIfAPI(subject string, err error) error {
	if api.KindOf(err) == 0 {
		return err
	}
	e.doubt(subject + err.Error())
	return nil
}

func (e *examination) doubt(text string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	switch doubts := e.result.Doubts; {
	case slices.Contains(doubts, text), len(doubts) > maxDoubts:
	case len(doubts) == maxDoubts:
		e.result.Doubts = append(doubts, "and more")
	default:
		e.result.Doubts = append(doubts, text)
	}
}

func (e *examination) evidence(text string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if !slices.Contains(e.result.Evidence, text) {
		e.result.Evidence = append(e.result.Evidence, text)
	}
}

func (e *examination) report(ctx context.Context, report Report) error {
	aside := uncompared{}
	err := e.eachPage(ctx, false, pageOfKeys, func(differences []Difference) error {
		for _, d := range differences {
			switch d.Kind {
			case unread:
				e.doubt("a GET: " + d.Note)
			case belowLost:
				aside.add(d)
			default:
				e.result.count(d)
				report(e.result, d)
			}
		}
		return nil
	})
	e.result.Doubts = append(e.result.Doubts, aside.doubts()...)
	e.result.conclude()
	return err
}
