package jobs

import (
	"errors"
	"os"
	"testing"
	"time"

	"github.com/apimirror/apimirror/api"
	"github.com/apimirror/apimirror/api/transport"
	"github.com/apimirror/apimirror/schema"
	"github.com/apimirror/apimirror/schema/pg"
	"github.com/apimirror/apimirror/schema/pgtest"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Run(m)) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newQueue(t *testing.T) *Queue {
	db, err := pg.Open(pgtest.Database(t), "mirror")
	must(t, err)
	t.Cleanup(db.Close)
	must(t, schema.Migrate(t.Context(), db))
	q := NewQueue(db)
	beat(t, q, Pulse{})
	return q
}

func beat(t *testing.T, q *Queue, pulse Pulse) time.Time {
	must(t, q.Beat(t.Context(), pulse))
	return q.SharedPause()
}

func hourly(resource string) Turn {
	return Turn{Job: Job{resource, Poll}, Next: func(after time.Time) time.Time { return after.Add(time.Hour) }}
}

func TestAJobHasOneHolderAndARequestDuringItsRunIsKept(t *testing.T) {
	q, turn := newQueue(t), hourly("a")
	must(t, q.Hold(t.Context(), turn, func() error {
		if err := NewQueue(q.db).Hold(t.Context(), turn, func() error { return nil }); !errors.Is(err, ErrHeld) {
			t.Errorf("a second holder got %v", err)
		}
		return q.Request(t.Context(), turn.Job)
	}))
	turn.IfDue = true
	must(t, q.Hold(t.Context(), turn, func() error { return nil }))
	if err := q.Hold(t.Context(), turn, func() error { return nil }); !errors.Is(err, ErrHeld) {
		t.Errorf("a third run gave %v", err)
	}
}

func TestACureEndsTheErrorsOfAnOutageAndNoOthers(t *testing.T) {
	q := newQueue(t)
	reject := func() error { return &api.Error{Kind: api.Rejected, Problem: "401"} }
	_ = q.Hold(t.Context(), hourly("before"), reject)
	_ = q.Hold(t.Context(), hourly("panicked"), func() error { panic("broken") })
	cured := time.Now()
	_ = q.Hold(t.Context(), hourly("after"), reject)
	beat(t, q, Pulse{Daemon: true, API: transport.State{CuredAt: cured}})
	var failing string
	must(t, q.db.Get(t.Context(), "", &failing, "select string_agg(resource, ' ' order by resource) from jobs where error <> ''"))
	if failing != "after panicked" {
		t.Errorf("still failing: %s", failing)
	}
}

func TestAPauseBindsOnlyTheSameCredentials(t *testing.T) {
	q := newQueue(t)
	pause := transport.Pause{Since: time.Now(), Until: time.Now().Add(time.Hour)}
	must(t, q.SharePause(t.Context(), 1, pause))
	if until := beat(t, NewQueue(q.db), Pulse{Credentials: 1}); until.Sub(pause.Until).Abs() > 10*time.Second {
		t.Errorf("another process waits until %s", until)
	}
	if until := beat(t, q, Pulse{Credentials: 2}); until.After(time.Now()) {
		t.Errorf("other credentials wait until %s", until)
	}
}

func TestAPanicInAFlushFailsOnlyItsBatch(t *testing.T) {
	batcher := NewBatcher(1, 1, func(int) int { return 1 }, func(items []int) error {
		_ = 1 / items[0]
		return nil
	})
	if first, second := <-batcher.Add(0), <-batcher.Add(1); first == nil || second != nil {
		t.Errorf("got %v, then %v", first, second)
	}
}
