package probe

import (
	"context"
	"maps"
	"slices"

	"github.com/apimirror/apimirror/api"
)

// checkContent finds out whether a row would stay as it is, whichever read wrote it last.
func (c *checker) checkContent(ctx context.Context) {
	r := c.resource
	var reads []getReads
	checkGet := func() {
		reads = c.checkGets(ctx)
		if len(reads) > 0 && !r.Lister.Single {
			c.checkMissingID(ctx)
		}
	}
	if r.Thin() {
		checkGet()
	} else if r.CanGet() {
		c.tryInherited(checkGet)
	}
	compared := newComparison(c.scrub, r.Dialect.Record)
	// The list comes last, since a signed URL may stay the same for a moment. If it fails, that only shortens the evidence.
	again, _ := c.list(ctx, api.Query{}, 1)
	c.checkContentKey(again)
	compared.addRepeats(c.sample, again.records)
	compared.addGets(reads)
	c.reportDifferences(compared)
}

// checkContentKey finds a field that would give a record with no key another row at each read.
func (c *checker) checkContentKey(again sample) {
	d := c.resource.Dialect
	if len(d.Record.KeyPaths()) > 0 || d.List.Single || len(again.records) == 0 {
		return
	}
	if slices.ContainsFunc(again.records, c.sample.has) {
		return
	}
	first := c.sample.records[0]
	compared := newComparison(c.scrub, d.Record)
	for _, change := range api.Compare(first.JSON, again.records[0].JSON, d.Record.Volatile...) {
		if !change.IsDeclared(d.Record.Volatile, d.Record.Unordered) {
			compared.addQuirk(change, first)
		}
	}
	const problem = "two reads have no record in common, so each would add new rows"
	if len(compared.shuffled) > 0 {
		c.say(Fail, "%s: the order of %s changes (set record.id, or if records have none, record.unordered)", problem, compared.shuffled)
	}
	maps.Copy(compared.volatile, compared.signed) // in a key, any difference counts
	maps.Copy(compared.volatile, compared.mixed)
	if len(compared.volatile) > 0 || len(compared.shuffled) == 0 {
		c.say(Fail, "%s (check record.volatile, which should perhaps hold %s)", problem, compared.volatile)
	}
}

func (c *checker) reportDifferences(compared *comparison) {
	if len(compared.volatile) > 0 {
		c.say(Note, "reads of one version differ in %s; the mirror finds such fields by itself, and record.volatile names them from the start", compared.volatile)
	}
	if len(compared.signed) > 0 {
		c.say(Note, "the URLs in %s get a new query on every read; the mirror finds that by itself, and takes it for no change", compared.signed)
	}
	if len(compared.mixed) > 0 {
		c.say(Warning, "reads of one version differ in some of the values of %s, so each read counts as a change; record.volatile stops that, but then also hides an edit of the other values that keeps the update time", compared.mixed)
	}
	if len(compared.shuffled) > 0 {
		c.say(Note, "reads of one version have %s in a changing order; the mirror finds such arrays by itself, and record.unordered names them from the start", compared.shuffled)
	}
	if c.resource.Thin() {
		if len(compared.listOnly) > 0 {
			c.say(Note, "the GET has less than the list in %s, and the GET is what is stored (check get.query)", compared.listOnly)
		}
		return
	}
	if len(compared.listOnly) > 0 {
		c.say(Note, "only the list has %s, and the GET does not; the mirror finds such fields by itself, and takes them from the list", compared.listOnly)
	}
	if len(compared.getMore) > 0 {
		c.say(Fail, "the GET has more than the list in %s, so the row would swing between them (set list.thin = true, or make them equal with list.query or exclude)", compared.getMore)
	} else if len(compared.unequal) > 0 {
		c.say(Fail, "the GET and the list differ in %s, so the row would swing between them (make them equal with get.query or exclude, or set list.thin = true)", compared.unequal)
	}
}
