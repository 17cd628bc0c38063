package api

import (
	"context"
	"iter"
	"time"
)

// EventFeed reads the provider's list of past events.
type EventFeed struct {
	// Kept is how far back the feed reaches.
	Kept time.Duration

	list   *lister
	events *Events
}

// Feed returns nil if the provider has none.
func (c *Client) Feed(feed Feed, resources []*Resource) *EventFeed {
	if feed.Path == "" {
		return nil
	}
	return &EventFeed{
		Kept:   time.Duration(feed.KeptDays) * 24 * time.Hour,
		list:   newLister(c, feed.Auth, feed.List, "api.feed", feed.Event.ID, nil),
		events: c.events(feed.Event, resources, Route{Object: feed.Object, RecordID: feed.RecordID}),
	}
}

// Since yields, page by page and in the provider's order, the events from a time on. An item that is no event is
// skipped, since it would block the feed for good; a page of nothing else is an error.
func (f *EventFeed) Since(ctx context.Context, from time.Time) iter.Seq2[[]Event, error] {
	return func(yield func([]Event, error) bool) {
		for answer, err := range f.list.pages(ctx, Query{From: from}, true) {
			var events []Event
			for _, item := range answer.items {
				if more, err := f.events.decode(events, nil, item); err == nil {
					events = more
				}
			}
			if len(events) == 0 && len(answer.items) > 1 {
				err = malformed("api.feed.event", "no item of the feed has an event's id and type")
			}
			if !yield(events, err) || err != nil {
				return
			}
		}
	}
}
