package pull

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/apimirror/apimirror/api"
	"github.com/apimirror/apimirror/sync/store"
)

const pageOfKeys = 1000

// Visit reads one of a resource's streams.
type Visit func(context.Context, *Stream) error

// EachStream visits every stream that the resource should have, several at once. It goes by the parent's rows, and not by
// the bookkeeping.
func (r *Reader) EachStream(ctx context.Context, visit Visit) error {
	if r.parent == nil {
		var scopes []api.Scope
		for _, name := range r.store.AccountNames() {
			scopes = append(scopes, store.AccountScope(name))
		}
		return r.visit(ctx, scopes, visit)
	}
	for after := ""; ; {
		keys, err := r.parent.table.KeysAfter(ctx, after, pageOfKeys)
		if err != nil || len(keys) == 0 {
			return err
		}
		after = keys[len(keys)-1]
		var scopes []api.Scope
		for _, key := range keys {
			if strings.HasPrefix(key, string(r.store.Only)) {
				above, id := api.SplitKey(key, r.parent.depth())
				scopes = append(scopes, above.Below(id))
			}
		}
		if err := r.visit(ctx, scopes, visit); err != nil {
			return err
		}
	}
}

// EachStreamOf visits the streams that would have some keys.
func (r *Reader) EachStreamOf(ctx context.Context, keys []string, visit Visit) error {
	scopes := map[api.Scope]bool{}
	for _, key := range keys {
		scopes[r.ScopeOf(key)] = true
	}
	return r.visit(ctx, slices.Collect(maps.Keys(scopes)), visit)
}

// ScopeOf is that of the stream which would have a key.
func (r *Reader) ScopeOf(key string) api.Scope {
	scope, _ := api.SplitKey(key, r.depth())
	return scope
}

// visit leaves out the streams that have no ancestor, and those of resting accounts.
func (r *Reader) visit(ctx context.Context, scopes []api.Scope, visit Visit) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(r.options.Streams)
	for batch := range slices.Chunk(scopes, pageOfKeys) {
		streams, err := r.streams(ctx, batch)
		if err != nil {
			return cmp.Or(group.Wait(), err)
		}
		for _, s := range streams {
			if s != nil && s.lacking == 0 {
				group.Go(func() error { return visit(ctx, s) })
			}
		}
	}
	return group.Wait()
}

// HasGet reports whether Get asks for one record. That of a nested resource has to have been tried.
func (r *Reader) HasGet() bool {
	return r.resource.CanGet() && (!r.mayDropGet() || r.getProof.found.Load())
}

// Begin recalls what has been learned, and returns the latest that the provider's clock can show. Many accounts go by this machine's.
func (r *Reader) Begin(ctx context.Context) (time.Time, error) {
	err := r.recall(ctx)
	if err == nil && r.options.Accounts == nil {
		err = r.root().newStream(api.Owner{}, r.options.Client).Prepare(ctx)
	}
	_, now := r.options.Client.Clock.Range(time.Now())
	return now, err
}

// IsListOnly reports whether the GET is known to lack one of some fields.
func (r *Reader) IsListOnly(fields []string) bool {
	return len(common(r.learned.quirks.Load().ListOnly, fields)) > 0
}

// Accounts tells the accounts that are being read from those that rest. Without accounts, the one name "" is read.
func (r *Reader) Accounts() (read, resting []string) {
	for _, name := range r.store.AccountNames() {
		if _, _, err := r.account(name); err == nil {
			read = append(read, name)
		} else {
			resting = append(resting, name)
		}
	}
	return read, resting
}
