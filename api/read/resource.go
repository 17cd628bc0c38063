package read

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/apimirror/apimirror/api"
	"github.com/apimirror/apimirror/api/transport"
)

// Resource reads one kind of record.
type Resource struct {
	Name   string
	Parent *Resource // set for a nested resource

	Client  *transport.Client
	Dialect api.Dialect
	Lister  *Lister

	get           template
	stamps        api.TimeFormat
	stampPaths    []string
	addressFields []string
	getDropped    *atomic.Bool // the API has turned out not to have the GET
	deletions     *Resource
	listsDeleted  bool // it is another resource's deletions
}

// NewResource describes one resource of the client's provider.
func NewResource(c *transport.Client, name string, dialect api.Dialect, parent *Resource) *Resource {
	dialect.List.Path = strings.ReplaceAll(dialect.List.Path, "{resource}", name)
	r := &Resource{
		Name: name, Parent: parent, Client: c, Dialect: dialect, getDropped: &atomic.Bool{},
		get:        newTemplate(dialect.Get.Request, "get", dialect.Auth),
		stamps:     api.NewTimeFormat(dialect.Record.TimeFormat, dialect.Record.TimeZone),
		stampPaths: dialect.StampPaths(),
	}
	r.get.Path = strings.NewReplacer("{list}", strings.TrimSuffix(dialect.List.Path, "/"), "{resource}", name).Replace(dialect.Get.Path)
	r.addressFields = dialect.GetFields(r.Ancestors())
	r.Lister = NewLister(c, dialect.Auth, dialect.List, "list", dialect.Record.ID, r.stampPaths)
	r.Lister.failures.Errors = dialect.Errors
	r.Lister.resource = name
	r.Lister.parent = parent
	r.Lister.idOf = r.Dialect.IDOf
	r.Lister.rowKey = r.rowKey
	r.Lister.stampTick = r.stamps.Tick(api.PrecisionUnknown)
	r.Lister.limits.start, _ = api.ParseStart(dialect.Start) // the configuration has checked it
	r.Lister.limits.keepsUndated = len(r.stampPaths) > 1
	r.deletions = newDeletions(r)
	return r
}

// Ancestors names the resources that this one is nested under, the root first.
func (r *Resource) Ancestors() []string {
	if r.Parent == nil {
		return nil
	}
	return append(r.Parent.Ancestors(), r.Parent.Name)
}

// DropBound makes the resource do without its bound, or use it again.
func (r *Resource) DropBound(dropped bool) { r.Lister.boundDropped.Store(dropped) }

// DropGet makes the resource do without its GET, or use it again.
func (r *Resource) DropGet(dropped bool) { r.getDropped.Store(dropped) }

// GetPath is the GET's path, with the list's put in.
func (r *Resource) GetPath() string { return r.get.Path }

// GetNamesParent reports whether the GET's request holds anything of the parent, so that its answer can depend on it.
func (r *Resource) GetNamesParent() bool {
	own := api.Dialect{Get: api.Get{Request: r.get.Request}}
	return r.Parent != nil && len(own.FieldsOf("parent"))+len(own.FieldsOf(r.Parent.Name)) > 0
}

// Describe is the path of a list's request, for a person.
func (r *Resource) Describe(query api.Query) string {
	return r.Lister.template.describe(r.Lister.queryValues(query))
}

// Stamped reports whether records have an update time.
func (r *Resource) Stamped() bool { return len(r.stampPaths) > 0 }

// Bounded reports whether a list can be limited to what changed since a time.
func (r *Resource) Bounded() bool { return r.Lister.Bounded() }

// Ordered reports whether a list can be cut into slices of time, each of which runs into the next. A window ends before that.
func (r *Resource) Ordered() bool {
	return r.Bounded() && r.Stamped() && r.Dialect.List.Order == api.OrderUpdated && r.Lister.window() == 0
}

// Thin reports whether listing a record costs a GET anyway.
func (r *Resource) Thin() bool { return r.Dialect.List.Thin }

// CanGet reports whether one record can be read by itself.
func (r *Resource) CanGet() bool { return r.get.Path != "" && !r.getDropped.Load() }

// Traits says what the list can do.
func (r *Resource) Traits() api.Traits {
	return api.Traits{
		Bounded:     r.Bounded(),
		Until:       r.Lister.HasUntil(),
		Stamped:     r.Stamped(),
		Fallback:    len(r.stampPaths) > 1,
		Ordered:     r.Ordered(),
		Thin:        r.Thin(),
		CanGet:      r.CanGet(),
		PageSize:    r.PageSize(),
		Tokened:     r.Dialect.List.SyncToken.Param != "",
		Start:       r.Lister.start(),
		Window:      r.Lister.window(),
		NewestFirst: !r.Bounded() && r.Dialect.List.Order == api.OrderUpdatedDesc && len(r.stampPaths) == 1,
		RangeTick:   r.Lister.rangeTick(),
	}
}

// Tick is the finest difference between two bounds.
func (r *Resource) Tick() time.Duration { return r.Lister.tick() }

// PageSize is the size that a list asks for.
func (r *Resource) PageSize() int { return r.Lister.Size }

// AddressFields are the fields, other than the id, that a GET needs.
func (r *Resource) AddressFields() []string { return r.addressFields }

// Address is a JSON object with the AddressFields of a record. It is "" if there are none, or one is missing.
func (r *Resource) Address(record string) (address string) {
	for _, field := range r.addressFields {
		value := gjson.Get(record, field)
		if api.Scalar(value) == "" || len(value.Raw) > api.MaxIDBytes {
			return ""
		}
		address, _ = sjson.SetRaw(cmp.Or(address, "{}"), field, value.Raw) // a path that it cannot set leaves the field missing
	}
	return address
}

// Ping makes the cheapest request that shows whether the API works for an account: one item of the outermost list.
func (r *Resource) Ping(ctx context.Context, account api.Account) error {
	if r.Parent != nil {
		return r.Parent.Ping(ctx, account)
	}
	query := api.Query{Owner: api.Owner{Account: account}, Each: r.Lister.Variants()[0]}
	_, err := r.Lister.Fetch(ctx, query, Position{Size: 1})
	if errors.Is(err, transport.ErrTooLarge) {
		return nil
	}
	return err
}

// List yields pages until the list ends or one fails.
func (r *Resource) List(ctx context.Context, query api.Query) iter.Seq2[api.Page, error] {
	return r.Lister.decoded(ctx, query, func(ctx context.Context, answer Answer) ([]api.Record, error) {
		return r.decodePage(ctx, answer, query)
	})
}

func (r *Resource) decodePage(ctx context.Context, answer Answer, query api.Query) ([]api.Record, error) {
	if answer.unchanged {
		return unchangedRecords(answer), nil
	}
	records := make([]api.Record, 0, len(answer.Items))
	for _, item := range answer.Items {
		if item != "null" || r.Lister.GraphQL == "" { // with no error, a null node is one that the token may not see
			records = append(records, r.Decode(item, answer.Began))
		}
	}
	if len(records) > 1 && !slices.ContainsFunc(answer.Items, r.hasID) {
		return nil, api.Mismatch("record.id and "+r.Lister.key("item"), "no listed record has an id at %q", r.Dialect.KeyName()).About(answer.Items[0])
	}
	r.Lister.precision.observe(records)
	if scope := query.Owner.Scope(); scope != "" {
		for i := range records {
			records[i].Key = scope.Key(records[i].Key)
		}
	}
	if r.listsDeleted { // its times may be those of the last edit, and a record may have been deleted twice
		return records, ctx.Err()
	}
	start := r.Lister.start()
	isUnwanted := func(record api.Record) bool { return r.Lister.isBefore(record, start, query.From) }
	records = slices.DeleteFunc(records, isUnwanted)
	if query.Token != "" {
		records = lastOfEach(records)
	}
	shared := r.failSharedIDs(records)
	if r.Thin() && !query.AsListed { // its items may have had no time to go by
		if err := r.spareGets(ctx, records, query); err != nil {
			return nil, err
		}
		records = slices.DeleteFunc(r.fatten(ctx, records, query, shared), isUnwanted)
	}
	return records, ctx.Err()
}

func (r *Resource) hasID(item string) bool { return r.Dialect.IDOf(item) != "" }
