package read

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/apimirror/apimirror/api"
)

// HasCount reports whether the provider counts a list's records.
func (r *Resource) HasCount() bool { return r.Lister.Total != "" }

// Count asks how many records a query has, and says which lower bound it has sent for that.
func (r *Resource) Count(ctx context.Context, query api.Query) (n int, bound time.Time, err error) {
	l := r.Lister
	if l.CountPath != "" {
		n, err = r.countApart(ctx, query)
		return n, r.Bound(query.From), err
	}
	answer, err := l.Fetch(ctx, query, Position{Size: 1})
	if err != nil {
		return 0, bound, err
	}
	if l.total(answer) == 0 && len(answer.Items) > 0 {
		return 0, bound, api.Mismatch(l.key("total"), "the answer has no count at %q", l.Total)
	}
	return l.total(answer), r.Bound(query.From), nil
}

// countApart sends the list's filters and bound to list.count_path.
func (r *Resource) countApart(ctx context.Context, query api.Query) (int, error) {
	l := r.Lister
	span, _ := l.firstSpan(query)
	position := l.positionValues(span, Position{Size: 1})
	request := l.template
	request.Path = strings.ReplaceAll(l.CountPath, "{list}", strings.TrimSuffix(l.Path, "/"))
	call, err := request.build(l.client, l.values(span, position), true)
	if err != nil {
		return 0, err
	}
	call.PathKey = l.key("count_path")
	call.Background = query.Background
	call.Judge = l.failures.judge
	if err := l.setBounds(call, span, position); err != nil {
		return 0, api.Mismatch(l.key("body"), "a parameter cannot be put into the body: %v", err)
	}
	if err := l.client.Do(ctx, call); err != nil {
		return 0, err
	}
	n, err := strconv.Atoi(api.Scalar(Answer{Header: call.Answered, Envelope: call.Answer}.Find(l.Total)))
	if err != nil || n < 0 {
		return 0, api.Mismatch(l.key("total")+" and "+l.key("count_path"), "the answer has no count at %q", l.Total)
	}
	return n, nil
}

// Bound is the lower bound that is sent for a time, which is rounded down.
func (r *Resource) Bound(from time.Time) time.Time {
	text, _ := r.Lister.boundValues(api.Query{From: from})
	before, after, _ := strings.Cut(r.Lister.BoundTemplate, "{}")
	bound, _ := r.Lister.Bounds.Parse(strings.TrimSuffix(strings.TrimPrefix(text, before), after)) // with no time there is no bound
	return bound
}
