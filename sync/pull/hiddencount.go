package pull

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"math"
	"slices"
	"time"

	"github.com/apimirror/apimirror/api"
	"github.com/apimirror/apimirror/sync/finding"
	"github.com/apimirror/apimirror/sync/store"
	"github.com/apimirror/apimirror/sync/tally"
)

// isCountOfHidden follows a sweep that ended short of the list's count. If the difference stays within spans that are
// shorter than a page, no cap and no fault in paging explains it: the count has records that the token cannot see.
func (s *Stream) isCountOfHidden(ctx context.Context, task store.Task) (bool, error) {
	c := s.newCounter(task)
	if !s.canCount() || !c.canReadSpans() {
		return false, nil
	}
	first, err := s.firstPage(ctx, s.sparing(s.Queries()[0], c.task))
	if err != nil {
		return false, err
	}
	search := c.newSearch(math.MaxInt)
	search.Short = max(2, len(first.Records)) // the server may give less than it is asked for
	surplus, err := search.Surplus(ctx)
	if err != nil || surplus <= 0 {
		return false, err
	}
	search.Budget = minCountBudget + 4*(len(c.stamps)+surplus)/search.Short
	suspects, err := search.Run(ctx, surplus)
	isLong := func(suspect tally.Suspect) bool { return suspect.Listed >= search.Short }
	if err != nil || slices.ContainsFunc(suspects, isLong) {
		return false, nil // then the sweep's own error stands
	}
	unlisted, err := c.lookInto(ctx, suspects)
	if err != nil || unlisted < surplus {
		return false, err
	}
	return true, cmp.Or(s.noteHidden(ctx), s.table.Streams.NoteCount(ctx, s.scope, surplus, time.Time{}))
}

func (s *Stream) noteHidden(ctx context.Context) error {
	s.learned.countHasHidden.Store(true)
	return s.note(ctx, finding.Finding{
		Kind: countHasHidden,
		Text: fmt.Sprintf("the count of %s has records that its list does not give, most likely since the token may not see them", s.resource.Name),
		Fix:  "if they should be mirrored, give the token the right to read them",
	})
}

// withoutCount is a list whose count is not held against it.
type withoutCount struct{ Source }

func (w withoutCount) List(ctx context.Context, query api.Query) iter.Seq2[api.Page, error] {
	return func(yield func(api.Page, error) bool) {
		for page, err := range w.Source.List(ctx, query) {
			page.Total = 0
			if api.KindOf(err) == api.Short || !yield(page, err) {
				return
			}
		}
	}
}
