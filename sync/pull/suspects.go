package pull

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/apimirror/apimirror/api"
	"github.com/apimirror/apimirror/sync/rules"
	"github.com/apimirror/apimirror/sync/store"
	"github.com/apimirror/apimirror/sync/tally"
)

// lookInto reads each span, which brings what the table lacks, and marks its other rows for GETs. It counts the records
// that the provider has counted and not listed.
func (c *counter) lookInto(ctx context.Context, suspects []tally.Suspect) (unlisted int, err error) {
	for _, suspect := range suspects {
		began := time.Now()
		var listed []string
		switch {
		case c.canReadSpans():
			listed, err = c.readSuspect(ctx, suspect.Span, suspect.Span)
			unlisted += max(0, suspect.Listed-len(listed))
		case suspect.Listed > suspect.Stored: // all that follows has to be read for it
			listed, err = c.readSuspect(ctx, store.Span{From: suspect.From}, suspect.Span)
			unlisted += max(0, suspect.Listed-len(listed))
		case suspect.Stored > c.resource.PageSize():
			err = tally.ErrTooMany
		}
		if err == nil {
			err = c.table.MarkMissing(ctx, c.scope, suspect.Span, listed, began)
		}
		if err != nil {
			return unlisted, err
		}
	}
	return unlisted, nil
}

// readSuspect reads a span, and returns the keys that are listed within a part of it.
func (c *counter) readSuspect(ctx context.Context, span, part store.Span) ([]string, error) {
	var mu sync.Mutex
	keys := map[string]bool{}
	for _, query := range c.Queries() {
		query.Background = true
		w := c.applying(ctx, c.sparing(query, c.task), c.origin(rules.Count))
		w.Workers = 1
		write := w.Take
		w.Take = func(page api.Page) <-chan error {
			mu.Lock()
			defer mu.Unlock()
			for _, record := range page.Records {
				if part.Holds(record.Stamp) {
					keys[strings.Clone(record.Key)] = true
				}
			}
			return write(page)
		}
		if err := c.list(ctx, w, func() error { return w.Run(ctx, span) }); err != nil && api.KindOf(err) != api.Short {
			return nil, err
		}
	}
	return slices.Collect(maps.Keys(keys)), nil
}
