package probe

import (
	"context"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/apimirror/apimirror/api"
	"github.com/apimirror/apimirror/api/read"
)

// revealingParams are the usual ways to ask for the records that a list leaves out by default.
var revealingParams = []struct{ name, value string }{
	{"state", "all"},
	{"status", "any"},
	{"status", "all"},
	{"status_id", "*"},
	{"archived", "true"},
	{"include_archived", "true"},
	{"include_inactive", "true"},
}

// earlyBound is not the epoch itself, which some servers take for no bound.
var earlyBound = time.Date(1971, time.January, 1, 0, 0, 0, 0, time.UTC)

// checkHiddenRecords asks for the list in other ways, in search of records that it leaves out.
func (c *checker) checkHiddenRecords(ctx context.Context) {
	if c.resource.Bounded() && c.resource.Traits().Start.IsZero() {
		early, err := c.list(ctx, api.Query{From: earlyBound}, c.comparablePages())
		if err == nil && c.lacksSomeOf(ctx, early) {
			c.say(Note, "with no filter by time the list leaves older records out, so loads ask from a very early one")
		}
	}
	if c.resource.Lister.GraphQL != "" || c.resource.Lister.Single { // parameters filter neither
		return
	}
	decided := map[string]bool{}
	for name := range c.resource.Dialect.List.Query {
		decided[name] = true // the user has chosen
	}
	for _, param := range revealingParams {
		if !decided[param.name] {
			decided[param.name] = c.checkParam(ctx, param.name, param.value)
		}
	}
}

// checkParam reports whether a parameter reveals more records.
func (c *checker) checkParam(ctx context.Context, name, value string) bool {
	withParam := c.variant(func(list *api.List) { list.Query[name] = value })
	other, err := withParam.list(ctx, api.Query{}, c.comparablePages())
	if err != nil || !c.lacksSomeOf(ctx, other) { // most APIs know none of these parameters, and some say so
		return false
	}
	addsToTheList := len(c.sample.records) == 0 || slices.ContainsFunc(other.records, c.sample.has)
	if addsToTheList {
		c.say(Warning, "%s=%s lists records that the mirror would lack: to have them, set list.query.%[1]s = %[2]q", name, value)
	} else {
		c.say(Warning, "%s=%s lists other records, which this table would lack: to have them, add a resource with list.query.%[1]s = %[2]q", name, value)
	}
	return true
}

// comparablePages is how much of another list to read. Unless the sample is whole, little can be held against it.
func (c *checker) comparablePages() int {
	if c.sample.whole {
		return samplePages
	}
	return 2
}

// lacksSomeOf reports whether the configured list leaves out a record of another.
func (c *checker) lacksSomeOf(ctx context.Context, other sample) bool {
	extra := where(c.withinSample(other.records), c.sample.lacks)
	if len(extra) == 0 {
		return false
	}
	again, err := c.list(ctx, api.Query{}, c.pages()) // they may have been created just now
	return err == nil && slices.ContainsFunc(extra, again.lacks)
}

// withinSample keeps those records of another list that the sample would have reached, if its list had them.
func (c *checker) withinSample(records []api.Record) []api.Record {
	if c.sample.whole {
		return records
	}
	if len(c.sample.records) > 0 && c.resource.Ordered() {
		end := c.sample.records[len(c.sample.records)-1].Stamp
		return where(records, func(r api.Record) bool { return r.Stamp.Before(end) })
	}
	for i, record := range slices.Backward(records) {
		if c.sample.has(record) {
			return records[:i]
		}
	}
	return nil
}

// checkOptionalItems makes sure that a list which seems to be left out is not just somewhere else.
func (c *checker) checkOptionalItems(ctx context.Context) {
	lister := c.resource.Lister
	if !lister.ItemsOptional {
		return
	}
	answer, err := lister.Fetch(ctx, c.base, read.Position{Size: lister.Size})
	if err != nil || len(answer.Items) > 0 {
		return
	}
	var found string
	read.EachField(gjson.Parse(answer.Envelope), 3, func(path, _ string, value gjson.Result) {
		if found == "" && value.IsArray() && value.Get("0").IsObject() {
			found = path
		}
	})
	if found != "" {
		c.say(Fail, "the answer has records, but none at %q, which list.items_optional takes for an empty list (check list.items%s)", lister.Items, read.Suggest(found, true))
	}
}
