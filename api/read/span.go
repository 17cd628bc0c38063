package read

import (
	"iter"
	"time"

	"github.com/apimirror/apimirror/api"
)

// timeLimits are the spans of time that a list may be asked for.
type timeLimits struct {
	start  api.Start
	window time.Duration // the longest span, or 0
	minAge time.Duration // how old a bound has to be
	// keepsUndated is set if a bound would leave out the records that have only a fallback time. The start then is no bound.
	keepsUndated bool
}

// Bounded reports whether the list can be limited to what changed since a time.
func (l *Lister) Bounded() bool { return (l.Since != "" || l.holds.since) && !l.boundDropped.Load() }

// HasUntil reports whether it can also be limited to what changed before one.
func (l *Lister) HasUntil() bool { return l.Bounded() && (l.Until != "" || l.holds.until) }

func (l *Lister) start() time.Time { return l.limits.start.At(time.Now()) }

// window is the longest span of a query that takes one request, once its ends are rounded outwards. It is 0 for no limit.
func (l *Lister) window() time.Duration {
	if l.limits.window == 0 || !l.HasUntil() {
		return 0
	}
	return l.limits.window - l.Bounds.Rounding()
}

// needsUntil reports whether a request has to name the end of its span.
func (l *Lister) needsUntil() bool {
	return l.HasUntil() && (l.limits.window > 0 || l.holds.until || l.template.requires(l.Until))
}

// allowedFrom moves a bound up to the start, or back to where it is old enough.
func (l *Lister) allowedFrom(from time.Time) time.Time {
	wantsUndated := from.IsZero() && l.limits.keepsUndated
	if !l.Bounded() || wantsUndated {
		return time.Time{}
	}
	if start := l.start(); from.Before(start) {
		from = start
	}
	if l.limits.minAge > 0 {
		now, _ := l.client.Clock.Range(time.Now())
		from = api.Earlier(from, now.Add(-l.limits.minAge))
	}
	return from
}

// firstSpan narrows a query to what one request may ask for. more says that it wants later changes too.
func (l *Lister) firstSpan(query api.Query) (span api.Query, more bool) {
	span = query
	span.From = l.allowedFrom(query.From)
	if !l.needsUntil() {
		return span, false
	}
	if span.Until.IsZero() {
		_, now := l.client.Clock.Range(time.Now())
		span.Until = api.Later(now, span.From)
	}
	if window := l.window(); window > 0 && span.Until.Sub(span.From) > window {
		span.Until = span.From.Add(window)
		return span, true
	}
	return span, false
}

// spans cuts a query into what the API takes, and says of each span whether another follows. Its ends stay the same for
// all its pages.
func (l *Lister) spans(query api.Query) iter.Seq2[api.Query, bool] {
	return func(yield func(api.Query, bool) bool) {
		if !query.Until.IsZero() && query.Until.Before(l.start()) {
			return
		}
		began := time.Now()
		for {
			span, more := l.firstSpan(query)
			if !yield(span, more) {
				return
			}
			if !more && query.Until.IsZero() && !span.Until.IsZero() {
				// Only an answer shows the provider's clock, which may be ahead of the end that was taken for the present.
				present, _ := l.client.Clock.Range(began)
				more = span.Until.Before(present)
			}
			if !more || span.From.Before(query.From) { // a bound that had to go back reaches the present
				return
			}
			query.From = span.Until
		}
	}
}

// isBefore reports whether a record is older than the start, or only came because the bound had to be moved back.
func (l *Lister) isBefore(record api.Record, start, from time.Time) bool {
	if !record.Stamp.IsZero() && record.Stamp.Before(start) {
		return true
	}
	return l.limits.minAge > 0 && !record.Listed.IsZero() && record.Listed.Before(from)
}
