package pull

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/apimirror/apimirror/api"
	"github.com/apimirror/apimirror/schema/pg"
	"github.com/apimirror/apimirror/sync/finding"
)

const (
	// outageIntervals is for how many intervals every count may fail as in an outage, before the status says so.
	outageIntervals = 3
	// maxNamedCounts keeps a wrong key from filling the status with a notice for each stream.
	maxNamedCounts = 3
)

// noteCountError tells of a count's request that has failed, unless that is likely to pass by itself.
func (s *Stream) noteCountError(ctx context.Context, err error) error {
	if api.KindOf(err) == api.Throttled {
		return nil
	}
	if mayPassByItself(err) && s.learned.extendCountOutage() < outageIntervals*s.timeBetweenCounts() {
		return nil
	}
	return s.noteUselessCount(ctx, fmt.Sprintf("fails: %v", err))
}

func mayPassByItself(err error) bool {
	status := api.StatusOf(err)
	blamesServer := status >= http.StatusInternalServerError || status == http.StatusRequestTimeout
	return blamesServer || api.KindOf(err) == api.Unreachable
}

// extendCountOutage says how long it has lasted.
func (l *learned) extendCountOutage() time.Duration {
	now := time.Now()
	if began := l.countOutage.Load(); began != nil {
		return now.Sub(*began)
	}
	l.countOutage.Store(&now)
	return 0
}

// noteUselessCount keeps a notice for the stream, so that another whose count works does not take it back.
func (s *Stream) noteUselessCount(ctx context.Context, fault string) error {
	others := 0
	err := s.store.DB.Do(ctx, pg.ReadOnly, func(tx pg.Tx) error {
		findings, err := finding.Of(tx, s.resource.Name)
		others = 0
		for _, f := range findings {
			if f.Kind == countFails && f.Subject != string(s.scope) {
				others++
			}
		}
		return err
	})
	if err != nil || others >= maxNamedCounts {
		return err
	}
	list := s.resource.Name
	if s.scope != "" {
		list += " under " + s.scope.Owner()
	}
	return s.note(ctx, finding.Finding{
		Kind: countFails, Subject: string(s.scope),
		Text: fmt.Sprintf("deletes with no event wait for the audit, since the count of %s %s", list, fault),
		Fix:  "correct list.total or list.count_path with the help of `apimirror check`, or remove them",
	})
}

// countWorks takes the stream's notice back. Another process may have left it, so it always asks the database.
func (s *Stream) countWorks(ctx context.Context) error {
	s.learned.countOutage.Store(nil)
	return s.forgetFailedCount(ctx, string(s.scope))
}

func (r *Reader) forgetFailedCount(ctx context.Context, subject string) error {
	return r.store.DB.Do(ctx, pg.Volatile, func(tx pg.Tx) error { return finding.Clear(tx, r.resource.Name, countFails, subject) })
}
