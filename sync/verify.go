package sync

import (
	"context"

	"github.com/apimirror/apimirror/schema"
	"github.com/apimirror/apimirror/sync/pull"
	"github.com/apimirror/apimirror/sync/verify"
)

// Verify compares resources, or with a key one row, with the provider.
func (e *Engine) Verify(ctx context.Context, resources []string, key string, report verify.Report) ([]verify.Result, error) {
	if err := schema.CheckComplete(ctx, e.Store.DB); err != nil {
		return nil, err
	}
	if err := e.proveAccounts(ctx); err != nil {
		return nil, err
	}
	var readers []*pull.Reader
	for _, name := range resources {
		readers = append(readers, e.puller.Reader(name))
	}
	return verify.Run(ctx, e.Store, readers, e.keyOf(key), report)
}
