package store

import (
	"context"

	"github.com/apimirror/apimirror/schema"
	"github.com/apimirror/apimirror/schema/pg"
)

// Restore makes again what the mirror needs beside its tables, if it was dropped by hand. What cannot be made again is a
// schema.SetupError.
func (s *Store) Restore(ctx context.Context) error {
	if err := s.restoreViews(ctx); err != nil {
		return err
	}
	return s.restoreColumns(ctx, "")
}

func (s *Store) restoreViews(ctx context.Context) error {
	views, err := schema.RestoreViews(ctx, s.DB)
	if len(views) > 0 {
		s.Log.Warn("some of the mirror's own views were dropped, and are made again", "views", views)
	}
	return err
}

func (s *Store) restoreColumns(ctx context.Context, resource string) error {
	tables, err := schema.RestoreColumns(ctx, s.DB, resource)
	if len(tables) > 0 {
		s.Log.Warn("_seal or _synced_at was dropped, and is added again", "tables", tables)
	}
	return err
}

// despiteLostColumns repeats a transaction that has missed a column, after the table's own are restored. It does so even
// if none was lost by then, since a transaction beside it may have restored them.
func (t *Table) despiteLostColumns(ctx context.Context, transaction func() error) error {
	err := transaction()
	if pg.Code(err) != pg.UndefinedColumn {
		return err
	}
	if failure := t.store.restoreColumns(ctx, t.Resource.Name); failure != nil {
		return failure
	}
	return transaction()
}
