package pull

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/apimirror/apimirror/api"
	"github.com/apimirror/apimirror/api/transport"
	"github.com/apimirror/apimirror/sync/rules"
	"github.com/apimirror/apimirror/sync/store"
)

// ended is a task that has been read, and whose end has yet to be stored.
type ended struct {
	store.Result
	sweep  *store.Sweep // if the stream was read whole
	orphan bool         // its parent is gone
}

const (
	// restingWait is how long the work of an account waits that is not being read.
	restingWait = time.Minute
	// ancestorWait is how long a stream waits whose ancestor seems to be gone, for that to be decided.
	ancestorWait = 30 * time.Second
)

// serveFlat does a task of a flat resource, for the holder of its job.
func (r *Reader) serveFlat(ctx context.Context, wish store.Wish) error {
	task, err := r.table.Streams.Only(ctx, wish)
	if err != nil {
		return err
	}
	s, err := r.StreamOf(ctx, "")
	if err != nil {
		return err
	}
	end, err := s.doWithFallbacks(ctx, task)
	if err != nil {
		return err
	}
	return r.end(ctx, []ended{end})
}

// do reads what a task asks for.
func (s *Stream) do(ctx context.Context, task store.Task) (end ended, err error) {
	if task.Priority == store.ForHint {
		ctx = transport.WithHint(ctx)
	}
	if !s.learnsTimeItself(task) {
		if err := s.Prepare(ctx); err != nil {
			return end, fmt.Errorf("list %s: %w", s.resource.Name, err)
		}
	}
	// A nested list of one page costs the same either way, and read whole it shows deletes.
	isShort := s.parent != nil && task.Rows < int64(s.resource.PageSize())
	switch {
	case task.Kind == store.ListTask:
		err = s.listMarked(ctx, task)
	case task.Kind == store.SweepTask || !s.listsChanges() || isShort:
		end, err = s.sweep(ctx, task)
	default:
		end.Move, err = s.poll(ctx, task)
		if err == nil {
			err = s.countIfDue(ctx, task)
		}
	}
	if api.KindOf(err) == api.Short && !s.learned.countHasHidden.Load() {
		hidden, failure := s.isCountOfHidden(ctx, task)
		if hidden && failure == nil {
			return s.do(ctx, task)
		}
		if api.KindOf(failure) == 0 {
			err = cmp.Or(failure, err)
		}
	}
	if errors.Is(err, errNoToken) {
		end, err = ended{}, nil
		if !task.SweptAt.IsZero() { // otherwise its load will give one
			end, err = s.sweep(ctx, task)
		}
	}
	end.Task = task
	return end, err
}

// learnsTimeItself is true for a first load that can go by its own answers, which spares a request.
func (s *Stream) learnsTimeItself(task store.Task) bool {
	needsTimeAtOnce := s.source.Traits().Window > 0 || s.resource.Dialect.Auth.Type == api.AuthLogin || len(s.Queries()) > 1
	return task.Empty && (s.options.Accounts != nil || !needsTimeAtOnce)
}

// prepare gives, for each task, the work that serves it.
func (r *Reader) prepare(ctx context.Context, tasks []store.Task) ([]work, error) {
	scopes := make([]api.Scope, len(tasks))
	for i, task := range tasks {
		scopes[i] = task.Scope
	}
	streams, err := r.streams(ctx, scopes)
	if err != nil {
		return nil, err
	}
	buried, err := r.buriedParents(ctx, streams)
	works := make([]work, len(tasks))
	for i, task := range tasks {
		s := streams[i]
		works[i] = func(ctx context.Context) (ended, error) {
			switch {
			case s == nil:
				return r.putOff(task, restingWait, nil), nil
			case buried[s.scope]:
				return ended{Result: store.Result{Task: task}, orphan: true}, nil
			case s.lacking > 0:
				return s.withoutAncestor(ctx, task)
			}
			return s.serve(ctx, task)
		}
	}
	return works, err
}

// serve does a task. It returns only errors of the database: the API's become part of its result.
func (s *Stream) serve(ctx context.Context, task store.Task) (ended, error) {
	if wait := time.Until(s.health.resumesAt()); wait > 0 {
		return s.duringOutage(task, wait, s.health.failure()), nil
	}
	held := time.Until(s.client.HeldUntil(transport.Lane(task.Priority)))
	if held > idleWait && s.options.Accounts != nil {
		return s.putOff(task, held, nil), nil // its room is for other accounts
	}
	end, err := s.doWithFallbacks(ctx, task)
	renamed, isRenamed := errors.AsType[renamedError](err)
	switch {
	case isRenamed: // writing the ancestor's row makes the task due
		return s.putOff(task, ancestorWait, nil), renamed.table.Marks.Check(ctx, renamed.key, task.Source)
	case errors.Is(err, errParentHidden):
		return s.leaveAlone(ctx, task)
	case errors.Is(err, transport.ErrRetired):
		return s.putOff(task, 0, nil), nil
	case errors.Is(err, errAncestorGone):
		return s.putOff(task, ancestorWait, nil), nil
	case api.KindOf(err) == 0:
		return end, err
	}
	outage := err
	if api.KindOf(err) != api.Throttled {
		outage = s.ping(ctx, time.Now())
	}
	if outage == nil {
		s.store.Log.Debug("a list fails, and is tried again", "error", err)
		return s.putOff(task, rules.RetryDelay(s.store.FirstDelay, task.Attempts+1), err), nil
	}
	s.suspend(ctx, outage)
	return s.duringOutage(task, time.Until(s.health.resumesAt()), err), nil
}

// duringOutage puts a task off. An outage of the one account is told once, and not for each of its streams.
func (s *Stream) duringOutage(task store.Task, wait time.Duration, err error) ended {
	if s.options.Accounts == nil {
		end := s.putOff(task, 0, nil)
		end.RetryAt = task.Began // it stays due, and the fetcher waits out the pause
		return end
	}
	return s.putOff(task, max(wait, outageDelay(task.Attempts)), err)
}

// outageDelay grows to five minutes, so that thousands of accounts that are rejected cost few requests.
func outageDelay(attempts int) time.Duration {
	return min(time.Second<<min(attempts, 10), 5*time.Minute)
}

func (p *Puller) putOff(task store.Task, wait time.Duration, failure error) ended {
	return ended{Result: store.Result{Task: task, Err: failure, RetryAt: p.store.DB.Clock.Now().Add(wait)}}
}

// end stores how some tasks have ended. A stream's poll and its sweep may both be among them, and then take turns.
func (r *Reader) end(ctx context.Context, ends []ended) error {
	var now, later []ended
	seen := map[api.Scope]bool{}
	for _, end := range ends {
		if seen[end.Scope] {
			later = append(later, end)
		} else {
			now = append(now, end)
		}
		seen[end.Scope] = true
	}
	if err := r.endTogether(ctx, now); err != nil || len(later) == 0 {
		return err
	}
	return r.end(ctx, later)
}

// endTogether takes the ends of different streams, with a few transactions for all of them.
func (r *Reader) endTogether(ctx context.Context, ends []ended) error {
	var (
		sweeps  []*store.Sweep
		results []store.Result
		orphans = map[rules.Source][]string{}
	)
	for _, end := range ends {
		results = append(results, end.Result)
		if end.sweep != nil {
			sweeps = append(sweeps, end.sweep)
		}
		if end.orphan {
			orphans[end.Source] = append(orphans[end.Source], string(end.Scope))
		}
	}
	if err := r.table.EndSweeps(ctx, sweeps); err != nil {
		return err
	}
	for source, scopes := range orphans {
		if err := r.table.DropStreams(ctx, scopes, source); err != nil {
			return err
		}
	}
	return r.table.Streams.Finish(ctx, results)
}

// doWithFallbacks does a task, and again if a failure has shown that a nested stream has to be read in another way.
func (s *Stream) doWithFallbacks(ctx context.Context, task store.Task) (end ended, err error) {
	isAnotherList := task.Request != 0 && task.Request != s.requestDigest()
	if task.Kind == store.PollTask && isAnotherList { // its cursor does not hold
		sweep := store.Wish{Kind: store.SweepTask, Source: task.Source, Priority: task.Priority}
		return ended{Result: store.Result{Task: task}}, s.table.Streams.Want(ctx, s.scope, sweep)
	}
	do := func() (err error) {
		signedIn, settles := s.withSessionFor(ctx, task)
		end, err = s.do(signedIn, task)
		if !settles {
			end.Move.To.Settled = time.Time{}
		}
		if end.sweep != nil {
			end.Move.Request = s.requestDigest()
		}
		task.Run = 0 // what it has saved is of the other way
		return err
	}
	err = s.WithFallback(ctx, do)
	if s.MayBeArchived(err) {
		if hidden, _ := s.ParentIsHidden(ctx); hidden { // otherwise the list's own failure stands
			return end, errParentHidden
		}
	}
	if s.parent == nil || !api.IsGone(err) {
		return end, err
	}
	renewed, cause := s.renewAncestors(ctx, task)
	if cause != nil || !renewed {
		return end, cmp.Or(cause, err)
	}
	err = s.WithFallback(ctx, do)
	return end, err
}
