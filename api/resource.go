package api

import (
	"context"
	"errors"
	"iter"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"
)

// Resource reads one kind of record.
type Resource struct {
	Name   string
	Parent *Resource // set for a nested resource

	client        *Client
	dialect       Dialect
	list          *lister
	getPath       string
	stamps        timeFormat
	stampPaths    []string
	addressFields []string
	proof         *proof
}

// Resource describes one resource of the client's provider.
func (c *Client) Resource(name string, dialect Dialect, parent *Resource) *Resource {
	dialect.List.Path = strings.ReplaceAll(dialect.List.Path, "{resource}", name)
	r := &Resource{
		Name: name, Parent: parent, client: c, dialect: dialect, proof: &proof{},
		getPath:    strings.NewReplacer("{list}", strings.TrimSuffix(dialect.List.Path, "/"), "{resource}", name).Replace(dialect.Get.Path),
		stamps:     newTimeFormat(dialect.Record.TimeFormat, dialect.Record.TimeZone),
		stampPaths: dialect.StampPaths(),
	}
	if parent == nil {
		r.addressFields = PathFields(r.getPath, "")
	}
	r.list = newLister(c, dialect.Auth, dialect.List, "list", dialect.Record.ID, r.stampPaths)
	return r
}

// Stamped reports whether records have an update time.
func (r *Resource) Stamped() bool { return len(r.stampPaths) > 0 }

// Bounded reports whether a list can be limited to what changed since a time.
func (r *Resource) Bounded() bool { return r.dialect.List.Since != "" && r.Parent == nil }

// Ordered reports whether a list can be cut into slices of time.
func (r *Resource) Ordered() bool {
	return r.Bounded() && r.Stamped() && r.dialect.List.Order == OrderUpdated
}

// Thin reports whether listing a record costs a GET anyway.
func (r *Resource) Thin() bool { return r.dialect.List.Thin }

// CanGet reports whether one record can be read by itself.
func (r *Resource) CanGet() bool { return r.getPath != "" || r.Parent != nil }

// Tick is the finest difference between two bounds.
func (r *Resource) Tick() time.Duration { return r.list.tick() }

// PageSize is the size that a list asks for.
func (r *Resource) PageSize() int { return r.list.Size }

// AddressFields are the fields, other than the id, that a GET needs.
func (r *Resource) AddressFields() []string { return r.addressFields }

// Address is the path of a record's GET, made from its id and any JSON of it. It is "" if a field is missing.
func (r *Resource) Address(id, record string) string { return r.address(id, record, Owner{}) }

func (r *Resource) address(id, record string, owner Owner) string {
	return fill(r.getPath, func(field string) string {
		switch {
		case field == "id":
			return id
		case strings.HasPrefix(field, "parent."):
			return owner.field(field)
		default:
			return scalar(gjson.Get(record, field))
		}
	})
}

// Query selects part of a list.
type Query struct {
	From, Until time.Time // both inclusive, and zero for no limit. A list may return more than they ask for.
	Owner       Owner
	Background  bool // gives way to other requests
	Size        int  // overrides the page size
}

// Page is part of a list.
type Page struct {
	Records []Record
	More    bool // another page may follow
}

// List yields pages until the list ends or one fails.
func (r *Resource) List(ctx context.Context, query Query) iter.Seq2[Page, error] {
	return func(yield func(Page, error) bool) {
		var newest time.Time
		for answer, err := range r.list.pages(ctx, query, !r.Ordered()) {
			page := Page{More: answer.more}
			if err == nil {
				page.Records, err = r.decodePage(ctx, answer, query, &newest)
			}
			if !yield(page, err) || err != nil {
				return
			}
		}
	}
}

func (r *Resource) decodePage(ctx context.Context, answer listAnswer, query Query, newest *time.Time) ([]Record, error) {
	if answer.overlaps {
		*newest = time.Time{}
	}
	records, named := make([]Record, len(answer.items)), false
	for i, item := range answer.items {
		record := r.decode(item, answer.began)
		if r.Ordered() && !record.Stamp.IsZero() {
			if record.Stamp.Before(*newest) {
				return nil, malformed(`list.order: "none" suits any order`, "the list is not ordered by update time, oldest first")
			}
			*newest = record.Stamp
		}
		records[i], named = record, named || !strings.HasPrefix(record.Key, noID)
	}
	if len(records) > 1 && !named {
		return nil, malformed(suggestID(answer.items[0]), "no listed record has an id at %q", r.dialect.Record.ID)
	}
	if r.Thin() {
		records = r.fatten(ctx, records, query)
	}
	if r.Parent != nil {
		for i := range records {
			records[i].Key = NestedKey(query.Owner.ID, records[i].Key)
		}
	}
	return records, ctx.Err()
}

// fatten replaces thin list items with their GETs.
func (r *Resource) fatten(ctx context.Context, records []Record, query Query) []Record {
	var gets errgroup.Group
	gets.SetLimit(r.client.Concurrency())
	for i, item := range records {
		if item.Deleted || strings.HasPrefix(item.Key, noID) {
			continue
		}
		gets.Go(func() error {
			whole, err := r.Get(ctx, item.Key, r.address(item.Key, item.JSON, query.Owner), query.Background)
			if err != nil {
				whole = item
				whole.Partial, whole.Problem = true, err.Error()
			}
			whole.Listed = item.Listed
			records[i] = whole
			return nil
		})
	}
	_ = gets.Wait() // each failure stays with its record
	return records
}

// Ping makes the cheapest request that shows whether the list works.
func (r *Resource) Ping(ctx context.Context) error {
	if r.Parent != nil {
		return r.Parent.Ping(ctx)
	}
	_, err := r.list.fetch(ctx, Query{}, position{size: 1})
	if errors.Is(err, errTooLarge) {
		return nil
	}
	return err
}
