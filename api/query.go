package api

import (
	"context"
	"time"
)

// Span is a range of update times: From is included, To is not, and zero means no limit.
type Span struct{ From, To time.Time }

// Query selects part of a list.
type Query struct {
	From, Until time.Time // both inclusive, and zero for no limit. A list may return more than they ask for.
	Owner       Owner
	Each        map[string]string // one value for each name of list.each
	Background  bool              // gives way to other requests
	InOrder     bool              // the reader may stop early, so no page is requested ahead
	Token       string            // a sync token: only what has changed since it was given
	Size        int               // overrides the page size
	Range       Span              // of list.range
	AsListed    bool              // nothing will be stored, so a thin list's items need no GET

	// These let a list give records as Unchanged.
	Tags    *Tags
	Settled time.Time // what changed before this has been read for good
	// Stored gives, by key, the update times of those records whose rows need no other read.
	Stored func(context.Context, []Record) (map[string]time.Time, error)
}

// Page is part of a list.
type Page struct {
	Records []Record
	More    bool   // another page may follow
	Total   int    // the provider's own count of the list, or 0
	Full    bool   // it has as many items as were asked for
	Token   string // the sync token for the next poll, on a page that gives one
	// Again requests the same page once more.
	Again func(context.Context) ([]Record, error)
}

// Holds reports whether a time lies in the span.
func (s Span) Holds(at time.Time) bool {
	return !at.Before(s.From) && (s.To.IsZero() || at.Before(s.To))
}
