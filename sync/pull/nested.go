package pull

import (
	"context"
	"slices"
	"time"

	"github.com/apimirror/apimirror/api"
	"github.com/apimirror/apimirror/sync/store"
)

// owner is the stored parent of a nested key. Its JSON is "" if the mirror has no such row.
func (r *Reader) owner(ctx context.Context, key string) (owner api.Owner, err error) {
	owner.ID, _ = api.SplitKey(key)
	owner.JSON, err = r.store.Table(r.resource.Parent.Name).Raw(ctx, owner.ID)
	return owner, err
}

// getNested serves a mark of a nested resource: for one record, or for all of one parent's.
func (r *Reader) getNested(ctx context.Context, lease store.Lease, background bool) (read store.Read, err error) {
	_, id := api.SplitKey(lease.Key)
	read = store.Read{Record: api.Record{Key: lease.Key, Began: time.Now()}, Sure: true, Scope: id == ""}
	owner, err := r.owner(ctx, lease.Key)
	query := api.Query{Owner: owner, Background: background}
	switch {
	case err != nil:
		return read, err
	case owner.JSON == "" && read.Scope:
		return read, r.removeOrphans(ctx, lease)
	case owner.JSON == "":
		read.Orphan = true
		return read, nil
	case read.Scope:
		err = r.listScope(ctx, lease, query)
	default:
		read.Record, read.Gone, err = r.resource.Find(ctx, lease.Key, query)
	}
	if !api.IsGone(err) {
		return read, err
	}
	// Either the parent is gone, and its own delete will take these rows along, or the path is wrong.
	parent := r.resource.Parent
	if parent.CanGet() {
		record, parentErr := parent.Get(ctx, owner.ID, parent.Address(owner.ID, owner.JSON), background)
		if !api.IsGone(parentErr) && !record.Deleted {
			return read, err
		}
	} else if !r.listWorksForOthers(ctx) {
		return read, err
	}
	read.Scope, read.Gone = true, false
	return read, r.store.Table(parent.Name).Check(ctx, owner.ID, lease.Source)
}

// listWorksForOthers reports whether the nested list has ever given a row, which shows that its path is right.
func (r *Reader) listWorksForOthers(ctx context.Context) bool {
	progress, err := r.table.Progress(ctx)
	return err == nil && progress.Rows > 0
}

func (r *Reader) listScope(ctx context.Context, lease store.Lease, query api.Query) error {
	var listed []string
	began := time.Now()
	err := r.newWalk(query, func(reads []store.Read) error {
		return r.table.Apply(ctx, reads, store.Origin{Source: lease.Source, Whole: true})
	}).collecting(&listed).run(ctx, []store.Span{{}})
	if err != nil {
		return err
	}
	r.Listed.Add(int64(len(listed)))
	return r.table.MarkMissingUnder(ctx, lease.Key, listed, began, lease.Source)
}

// collecting makes a walk of one slice note the keys that it reads.
func (w *walk) collecting(keys *[]string) *walk {
	take := w.take
	w.take = func(records []api.Record) <-chan error {
		for _, record := range records {
			*keys = append(*keys, record.Key)
		}
		return take(records)
	}
	return w
}

func (r *Reader) removeOrphans(ctx context.Context, lease store.Lease) error {
	keys, err := r.table.KeysUnder(ctx, lease.Key)
	if err != nil {
		return err
	}
	for chunk := range slices.Chunk(keys, 1000) {
		reads := make([]store.Read, len(chunk))
		for i, key := range chunk {
			reads[i] = store.Read{Record: api.Record{Key: key, Began: time.Now()}, Orphan: true}
		}
		if err := r.table.Apply(ctx, reads, store.Origin{Source: lease.Source}); err != nil {
			return err
		}
	}
	return nil
}

// sweepNested marks every parent, and waits for the fetchers to list them. Being marks, they survive a restart.
func (r *Reader) sweepNested(ctx context.Context, source store.Source) error {
	parent, err := r.store.Table(r.resource.Parent.Name).Progress(ctx)
	if err != nil {
		return err
	}
	if !parent.Loaded {
		return store.ErrLater
	}
	r.Listed.Store(0)
	sweep, err := r.table.BeginSweep(ctx, source)
	for wait := 20 * time.Millisecond; err == nil; wait = min(2*wait, time.Second) {
		var left int
		if left, err = r.table.ScopesLeft(ctx); err == nil && left == 0 {
			return r.table.EndSweep(ctx, sweep)
		}
		if err == nil {
			err = r.Outage()
		}
		store.Sleep(ctx, wait)
	}
	return err
}
