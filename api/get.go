package api

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// Get reads one record. If it is gone (see IsGone), the Record still says when the request began.
func (r *Resource) Get(ctx context.Context, id, address string, background bool) (Record, error) {
	if strings.HasPrefix(id, noID) {
		return Record{Key: id, Began: time.Now()}, &Error{Kind: Refused, Status: http.StatusNotFound, Problem: "the record has no id"}
	}
	if address == "" {
		return Record{}, malformed("get.path", "a field that the GET's path needs is unknown")
	}
	u, err := r.client.resolve(address, r.dialect.Get.Query)
	if err != nil {
		return Record{}, err
	}
	call := &call{auth: r.dialect.Auth, method: "GET", url: u, header: r.client.header(r.dialect.Get.Headers), background: background, pathKey: "get.path"}
	if err := r.client.do(ctx, call); err != nil {
		return Record{Key: id, Began: call.began}, err
	}
	record := r.decode(strings.TrimSpace(at(call.answer, r.dialect.Get.Item).Raw), call.began)
	switch {
	case strings.HasPrefix(record.Key, noID):
		wrapper := guessWrapper(call.answer, r.dialect.Record.ID, id)
		return Record{}, malformed("get.item"+suggest(wrapper, wrapper != ""), "the GET's answer has no id at %q", r.dialect.Record.ID)
	case record.Key != id && call.moved: // merged into another record, or transferred
		return Record{Key: id, Began: call.began}, &Error{Kind: Refused, Status: http.StatusGone, Problem: "the record has moved to another id"}
	case record.Key != id:
		return Record{}, malformed("get.path", "the GET returned a record with another id")
	}
	r.proof.worked.Store(true)
	return record, nil
}

// proof is what is known about whether the GET's path is right.
type proof struct {
	worked atomic.Bool

	mu       sync.Mutex
	failedAt time.Time
}

var errGetFindsNothing = malformed(`get.path, or set it to "" if the API has no GET`, "the GET answers 404 for records that the list has")

// ProveGet makes sure that a 404 means something: a wrong path gives one for every record. Unless a GET has worked, it
// tries some listed records. A list that fails or is empty proves nothing either way.
func (r *Resource) ProveGet(ctx context.Context) error {
	r.proof.mu.Lock()
	defer r.proof.mu.Unlock()
	if r.proof.worked.Load() {
		return nil
	}
	if time.Since(r.proof.failedAt) < time.Second {
		return errGetFindsNothing
	}
	answer, _ := r.list.fetch(ctx, Query{}, position{size: min(r.list.Size, 20)})
	var listed []Record
	for _, item := range answer.items {
		if record := r.decode(item, answer.began); !record.Deleted {
			listed = append(listed, record)
		}
	}
	if len(listed) == 0 {
		return nil
	}
	for _, record := range spread(listed) {
		if _, err := r.Get(ctx, record.Key, r.Address(record.Key, record.JSON), false); !IsGone(err) {
			return nil
		}
	}
	r.proof.failedAt = time.Now()
	return errGetFindsNothing
}
