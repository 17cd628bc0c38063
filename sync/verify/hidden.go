package verify

import (
	"context"
	"sync"

	"github.com/apimirror/apimirror/api"
	"github.com/apimirror/apimirror/sync/pull"
)

const belowHiddenEvidence = "leaving out what lies below the records that the API has stopped showing"

// forgetBelowHidden drops the extra rows whose parent is hidden, which the mirror keeps on purpose. It returns the other differences.
func (e *examination) forgetBelowHidden(ctx context.Context, differences []Difference) (others []Difference, err error) {
	var extra []string
	for _, d := range differences {
		if d.Kind == Extra {
			extra = append(extra, d.Key)
		}
	}
	var mu sync.Mutex
	isHidden := map[api.Scope]bool{}
	err = e.reader.EachStreamOf(ctx, extra, func(ctx context.Context, s *pull.Stream) error {
		hidden, err := s.ParentIsHidden(ctx)
		mu.Lock()
		defer mu.Unlock()
		isHidden[s.Owner.Scope()] = hidden
		return err
	})
	if err != nil {
		return nil, err
	}
	var kept []string
	for _, d := range differences {
		if d.Kind == Extra && isHidden[e.reader.ScopeOf(d.Key)] {
			kept = append(kept, d.Key)
		} else {
			others = append(others, d)
		}
	}
	if len(kept) == 0 {
		return others, nil
	}
	e.evidence(belowHiddenEvidence)
	return others, e.forget(ctx, kept)
}

// isRefusedBelowHidden reports whether a list has failed only because its parent is hidden.
func isRefusedBelowHidden(ctx context.Context, s *pull.Stream, failure error) bool {
	if !s.MayBeArchived(failure) {
		return false
	}
	hidden, _ := s.ParentIsHidden(ctx) // the list's own failure is reported instead
	return hidden
}
