package probe

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/apimirror/apimirror/api"
	"github.com/apimirror/apimirror/api/read"
)

// idWithin is a record's key without the part that names its owner.
func idWithin(owner api.Owner, record api.Record) string {
	return strings.TrimPrefix(record.Key, string(owner.Scope()))
}

// getTwice reads a listed record's GET, and reads it again.
func getTwice(ctx context.Context, r *read.Resource, owner api.Owner, listed api.Record) (getReads, error) {
	ref := api.Ref{Key: listed.Key, Owner: owner, Fields: listed.JSON}
	got, err := r.Get(ctx, ref)
	if err != nil {
		return getReads{}, advise(err, r.Dialect, idWithin(owner, listed))
	}
	again, err := r.Get(ctx, ref)
	if err != nil { // the first has shown that the GET works
		again = got
	}
	return getReads{listed: listed, got: got, gotAgain: again}, nil
}

// checkGets returns the reads that worked, or none if the GET is described wrongly.
func (c *checker) checkGets(ctx context.Context) []getReads {
	alive := where(c.sample.records, func(r api.Record) bool { return !r.Deleted })
	if len(alive) == 0 {
		c.say(Note, "every listed record is flagged as deleted, so the GET could not be tried")
		return nil
	}
	var (
		reads    []getReads
		refusals []error
	)
	chosen := varied(alive)
	if c.frugal {
		chosen = chosen[:min(len(chosen), frugalGets)]
	}
	for _, record := range chosen {
		result, err := getTwice(ctx, c.resource, c.base.Owner, record)
		switch {
		case err == nil:
			reads = append(reads, result)
		case api.IsGone(err) || api.StatusOf(err) == http.StatusForbidden:
			refusals = append(refusals, err)
		default:
			c.failGet(err)
			return nil
		}
	}
	tried := len(reads) + len(refusals)
	switch {
	case len(refusals) == 0:
		c.say(Pass, "a GET returns the listed record")
	case len(reads) == 0:
		c.failGet(refusals[0])
	case c.resource.Thin():
		c.say(Fail, "the GET fails for %d of %d listed records, which a thin list therefore cannot store: %v", len(refusals), tried, refusals[0])
	default:
		c.say(Warning, "the GET fails for %d of %d listed records, whose rows only the list can update: %v", len(refusals), tried, refusals[0])
	}
	return reads
}

func (c *checker) failGet(err error) {
	if c.resource.Dialect.Get.GraphQL != "" {
		c.say(Fail, "the GET of a listed record: %v (check get.graphql and get.variables)", err)
		return
	}
	c.say(Fail, `the GET of a listed record: %v; if the API has none, set get.path = ""%s`, err, c.thinNeedsGet())
}

// thinNeedsGet completes the advice to do without a GET.
func (c *checker) thinNeedsGet() string {
	if c.resource.Thin() {
		return " and list.thin = false"
	}
	return ""
}

// checkMissingID makes sure that a delete can be confirmed.
func (c *checker) checkMissingID(ctx context.Context) {
	r := c.resource
	example := c.sample.records[0]
	_, err := r.Get(ctx, api.Ref{
		Key:    c.base.Owner.Scope().Key(unusedID(idWithin(c.base.Owner, example))),
		Owner:  c.base.Owner,
		Fields: withUnusedIDs(example.JSON, r.AddressFields()),
	})
	failure, _ := errors.AsType[*api.Error](err)
	switch status := api.StatusOf(err); {
	case api.KindOf(err) == api.Absent:
		c.say(Pass, "a missing id counts as deleted")
	case api.RefusesParameters(err):
		c.say(Note, "an invented id was refused as malformed, so 404 could not be tried")
	case api.IsGone(err) || status == http.StatusForbidden:
		c.say(Fail, `a missing id gives %d, so no delete could be confirmed (add %[1]d to get.gone, or set get.path = ""%s to let sweeps decide)`, status, c.thinNeedsGet())
	case failure != nil && failure.Code != "" && status < http.StatusInternalServerError:
		c.say(Fail, `a missing id gives the error %s, so no delete could be confirmed (add %[1]q to get.gone if it means nothing else)`, failure.Code)
	default:
		c.say(Fail, `a missing id does not give 404, so no delete could be confirmed (set get.path = ""%s to let sweeps decide)`, c.thinNeedsGet())
	}
}

// unusedID has the form of a real id, since many APIs refuse another form with 400.
func unusedID(real string) string {
	isSmallNumber := strings.Trim(real, "0123456789") == "" && len(real) < 10
	if isSmallNumber {
		return "2147483000"
	}
	const ending = "90817263"
	replaced := min(len(real), len(ending))
	return real[:len(real)-replaced] + ending[len(ending)-replaced:]
}

// withUnusedIDs gives some fields of a record values that no record has.
func withUnusedIDs(record string, fields []string) string {
	for _, field := range fields {
		if changed, err := sjson.Set(record, field, unusedID(api.Scalar(gjson.Get(record, field)))); err == nil {
			record = changed
		}
	}
	return record
}
