package pull

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/apimirror/apimirror/api"
	"github.com/apimirror/apimirror/api/read"
	"github.com/apimirror/apimirror/api/transport"
	"github.com/apimirror/apimirror/sync/rules"
	"github.com/apimirror/apimirror/sync/store"
	"github.com/apimirror/apimirror/sync/walk"
)

// Source is one resource of the provider's, for one account.
type Source interface {
	walk.List
	Lookup(context.Context, api.Ref) api.Lookup
	// Ping makes the cheapest request that shows whether the API works.
	Ping(context.Context, api.Account) error
}

// Stream is one list as the API serves it: a resource, for one account, under one chain of ancestors. It lives for one task or GET.
type Stream struct {
	*Reader
	Owner api.Owner

	scope  api.Scope
	client *transport.Client
	source Source
	health *health
	// lacking counts the ancestors from the parent up to the outermost that has no row. With any, the stream cannot be read.
	lacking int
	fetched fetchedKeys
}

// errResting is the error for an account that is paused, removed or not known yet.
var errResting = errors.New("the account is not being read")

// account gives one by its name, and the only one for "".
func (p *Puller) account(name string) (api.Account, *transport.Client, error) {
	if p.options.Accounts == nil {
		return api.Account{}, p.options.Client, nil
	}
	account, client, ok := p.options.Accounts.Get(name)
	if !ok {
		return account, nil, errResting
	}
	return account, client, nil
}

func (p *Puller) accountOf(key string) string {
	if p.options.Accounts == nil {
		return ""
	}
	scope, _ := api.SplitKey(key, 1)
	return scope.Parts()[0]
}

// For gives the resource as one account reads it.
func (r *Reader) For(name string) (*read.Resource, api.Account, error) {
	account, client, err := r.account(name)
	if err != nil {
		return nil, account, err
	}
	return r.through(client), account, nil
}

// through is made anew for each use, so that an idle account takes no memory.
func (r *Reader) through(client *transport.Client) *read.Resource {
	if client == r.resource.Client {
		return r.resource
	}
	var parent *read.Resource
	if r.parent != nil {
		parent = r.parent.through(client)
	}
	own := read.NewResource(client, r.resource.Name, r.resource.Dialect, parent)
	own.DropBound(!r.resource.Bounded())
	own.DropGet(!r.resource.CanGet())
	return own
}

// streams gives the streams of some scopes, with one query for each level of ancestors. That of a resting account is nil.
func (r *Reader) streams(ctx context.Context, scopes []api.Scope) ([]*Stream, error) {
	if err := r.recall(ctx); err != nil {
		return nil, err
	}
	owners, err := r.owners(ctx, scopes)
	if err != nil {
		return nil, err
	}
	streams := make([]*Stream, len(scopes))
	for i, scope := range scopes {
		if account, client, err := r.account(r.accountOf(string(scope))); err == nil {
			owners[i].Account = account
			streams[i] = r.newStream(owners[i], client)
		}
	}
	return streams, nil
}

func (r *Reader) newStream(owner api.Owner, client *transport.Client) *Stream {
	s := &Stream{
		Reader: r,
		Owner:  owner,
		scope:  owner.Scope(),
		client: client,
		source: r.through(client),
		health: r.healthOf(owner.Account.Name),
	}
	if i := slices.IndexFunc(owner.Ancestors, func(a api.Ancestor) bool { return a.JSON == "" }); i >= 0 {
		s.lacking = len(owner.Ancestors) - i
	}
	return s
}

// owners gives the ancestors of each scope. The JSON of one that has no row is "".
func (r *Reader) owners(ctx context.Context, scopes []api.Scope) ([]api.Owner, error) {
	if r.parent == nil {
		return make([]api.Owner, len(scopes)), nil
	}
	keys := make([]string, len(scopes))
	ids := make([]string, len(scopes))
	above := make([]api.Scope, len(scopes))
	for i, scope := range scopes {
		keys[i] = scope.Owner()
		above[i], ids[i] = api.SplitKey(keys[i], r.parent.depth())
	}
	owners, err := r.parent.owners(ctx, above)
	if err != nil {
		return nil, err
	}
	raws, err := r.parent.table.RawOf(ctx, slices.Compact(slices.Sorted(slices.Values(keys))))
	for i := range owners {
		owners[i] = owners[i].Under(api.Ancestor{Resource: r.parent.resource.Name, ID: ids[i], JSON: raws[keys[i]]})
	}
	return owners, err
}

// checkedScopeOf refuses a key with too few parts, which a command may have been given.
func (r *Reader) checkedScopeOf(key string) (api.Scope, error) {
	if strings.Count(key, "/") < r.depth() {
		return "", fmt.Errorf("the key of a record of %s has %d parts with slashes between them: its account, its ancestors' ids and its own", r.resource.Name, r.depth()+1)
	}
	return r.ScopeOf(key), nil
}

// StreamOf gives the stream that a key or a scope lies in.
func (r *Reader) StreamOf(ctx context.Context, key string) (*Stream, error) {
	scope, err := r.checkedScopeOf(key)
	if err != nil {
		return nil, err
	}
	streams, err := r.streams(ctx, []api.Scope{scope})
	if err != nil {
		return nil, err
	}
	if streams[0] == nil {
		return nil, errResting
	}
	return streams[0], nil
}

// above is the stream that the parent lies in.
func (s *Stream) above() (_ *Stream, parent api.Record) {
	owner := s.Owner
	last := len(owner.Ancestors) - 1
	owner.Ancestors = owner.Ancestors[:last]
	return s.parent.newStream(owner, s.client), api.Record{Key: s.scope.Owner(), JSON: s.Owner.Ancestors[last].JSON}
}

// Queries selects each of the stream's lists: one for each combination of list.each.
func (s *Stream) Queries() (queries []api.Query) {
	for _, each := range s.resource.Lister.Variants() {
		queries = append(queries, api.Query{Owner: s.Owner, Each: each})
	}
	return queries
}

func (s *Stream) refTo(record api.Record) api.Ref {
	return api.Ref{Key: record.Key, Owner: s.Owner, Fields: record.JSON}
}

// Prepare learns the provider's time.
func (s *Stream) Prepare(ctx context.Context) error {
	if s.client.Clock.Known() {
		return nil
	}
	began := time.Now()
	_, err, _ := s.clocks.Do(s.Owner.Account.Name, func() (any, error) {
		if s.client.Clock.Known() {
			return nil, nil
		}
		return nil, s.ping(ctx, began)
	})
	if s.client.Clock.Known() { // any answer tells the time, and the request that follows will meet the same error
		return nil
	}
	return err
}

// providerNow is the earliest that the provider's clock can show.
func providerNow(client *transport.Client) time.Time {
	now, _ := client.Clock.Range(time.Now())
	return now
}

// origin describes the stream's reads. An account's clock is rounded, so that accounts whose clocks agree share batches.
func (s *Stream) origin(source rules.Source) store.Origin {
	origin := store.Origin{Source: source}
	if s.options.Accounts != nil {
		now := time.Now()
		origin.Ahead = s.client.Clock.At(now).Sub(now).Round(2 * time.Second)
	}
	return origin
}

// list runs a walk, and notes that the list works.
func (s *Stream) list(ctx context.Context, w *walk.Walk, run func() error) error {
	began := time.Now()
	if err := run(); err != nil {
		subject := s.resource.Name
		if s.parent != nil || len(w.Query.Each) > 0 {
			subject += " at " + s.resource.Describe(w.Query)
		}
		return fmt.Errorf("list %s: %w", subject, err)
	}
	s.works(ctx, began)
	return nil
}
