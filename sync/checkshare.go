package sync

import (
	"context"
	"fmt"

	"github.com/apimirror/apimirror/api/transport"
	"github.com/apimirror/apimirror/sync/budget"
)

// feedRequests is what the check of the feed takes.
const feedRequests = 2

// checkShare deals out the part of a budget that `check` may spend, so that one resource does not take it all.
type checkShare struct {
	*transport.Allowance
	limited  bool
	requests int
	forFeed  int // of those
	parts    int // that have yet to be dealt
}

// newCheckShare allows a fifth of the budget. One that comes back within minutes holds nothing up, and sets no limit.
func (e *Engine) newCheckShare(ctx context.Context, allowed budget.Budget, resources []string) (context.Context, *checkShare) {
	share := &checkShare{limited: allowed.Span > transport.Patience, requests: allowed.Requests / 5}
	const spent = "check spends at most a fifth of api.budget of %s, shared among the resources: name one resource, or raise the budget for one run"
	ctx, share.Allowance = e.Client.WithAllowance(ctx, fmt.Sprintf(spent, allowed.Text))
	if e.Feed != nil {
		share.forFeed = min(feedRequests, share.requests/2)
	}
	for _, r := range e.config.Resources {
		if !e.isOrLeadsTo(r.Name, resources) {
			continue
		}
		share.parts++
		if r.Parent != "" { // its lists are measured too
			share.parts++
		}
	}
	return ctx, share
}

// dealPart allows an even part of what is left.
func (s *checkShare) dealPart() {
	if s.limited {
		left := s.requests - s.forFeed - s.Sent()
		s.Set((left + s.parts - 1) / s.parts)
		s.parts--
	}
}

func (s *checkShare) dealRest() {
	if s.limited {
		s.Set(s.requests - s.Sent())
	}
}
