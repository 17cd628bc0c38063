package sync

import (
	"context"
	"strings"

	"github.com/apimirror/apimirror/api"
	"github.com/apimirror/apimirror/api/probe"
	"github.com/apimirror/apimirror/api/read"
)

// measuredParents is how many lists of a nested resource are measured. They stand for the rest.
const measuredParents = 20

// measured is the size of some of a resource's streams together.
type measured struct {
	probe.Size
	streams int
	below   []api.Owner // of the lists that are nested in their records
}

// estimateRequests comes after the checks, so that its own requests cannot use up a budget that those need.
func (e *Engine) estimateRequests(ctx context.Context, tried map[string]triedResource) *estimate {
	requests := &estimate{records: map[string]float64{}}
	owners := map[string][]api.Owner{}
	for i, r := range e.config.Resources {
		checked, isChecked := tried[r.Name]
		if !isChecked {
			continue
		}
		lists := measured{Size: checked.size, streams: 1, below: checked.below}
		if r.Parent != "" {
			lists = measureNested(ctx, e.Resources[i], owners[r.Parent], lists)
		}
		hasLists := r.Parent == "" || len(owners[r.Parent]) > 0
		if hasLists && lists.Pages == 0 {
			requests.unread = append(requests.unread, r.Name)
		}
		owners[r.Name] = lists.below
		requests.add(r, e.Resources[i], lists)
	}
	return requests
}

// measureNested measures the lists of some owners, from the first to the last. If none can be read, the one that was
// checked is all that is known.
func measureNested(ctx context.Context, r *read.Resource, owners []api.Owner, checked measured) (lists measured) {
	count := min(len(owners), measuredParents)
	for i := range count {
		owner := owners[i*len(owners)/count]
		size, records, err := probe.Measure(ctx, r, owner)
		if err != nil { // the API may be refusing all requests by now
			lists.AtLeast = true
			break
		}
		lists.Size = lists.Plus(size)
		lists.streams++
		lists.below = append(lists.below, ownersUnder(owner, r.Name, records)...)
	}
	if lists.streams == 0 {
		checked.AtLeast = true
		return checked
	}
	return lists
}

// ownersUnder gives the owners of the lists that are nested in some records of a resource.
func ownersUnder(owner api.Owner, resource string, records []api.Record) (below []api.Owner) {
	for _, record := range records {
		id := strings.TrimPrefix(record.Key, string(owner.Scope()))
		below = append(below, owner.Under(api.Ancestor{Resource: resource, ID: id, JSON: record.JSON}))
	}
	return below
}
