package pull

import (
	"context"
	"slices"

	"github.com/apimirror/apimirror/api"
)

var errKeysChange = api.Mismatch("record.id, record.volatile and record.unordered with `apimirror check`",
	"records have no id, and three reads have none in common, so each read would add new rows")

// unlessKeysChange refuses a list whose content is its key, and differs on every read. Each sweep would miss the rows of
// the last, and call for another. One page that holds still settles it for the process.
func (s *Stream) unlessKeysChange(ctx context.Context, take Sink) Sink {
	dialect := &s.resource.Dialect
	if len(dialect.Record.KeyPaths()) > 0 || dialect.List.Single {
		return take
	}
	return func(page api.Page) <-chan error {
		needsTest := !s.learned.keysHoldStill.Load() && len(withoutUnchanged(page).Records) > 0
		if needsTest {
			if err := checkKeysHoldStill(ctx, page); err != nil {
				return outcome(err)
			}
			s.learned.keysHoldStill.Store(true)
		}
		return take(page)
	}
}

// checkKeysHoldStill reads twice more at most, since an edit may come between two reads.
func checkKeysHoldStill(ctx context.Context, page api.Page) error {
	last := page.Records
	for range 2 {
		again, err := page.Again(ctx)
		if err != nil || len(again) == 0 {
			return err
		}
		keys := map[string]bool{}
		for _, record := range last {
			keys[record.Key] = true
		}
		if slices.ContainsFunc(again, func(record api.Record) bool { return keys[record.Key] }) {
			return nil
		}
		last = again
	}
	return errKeysChange
}
