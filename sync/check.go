package sync

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/apimirror/apimirror/api"
	"github.com/apimirror/apimirror/api/probe"
	"github.com/apimirror/apimirror/api/read"
	"github.com/apimirror/apimirror/schema"
	"github.com/apimirror/apimirror/schema/pg"
	"github.com/apimirror/apimirror/sync/action"
	"github.com/apimirror/apimirror/sync/budget"
	"github.com/apimirror/apimirror/sync/store"
)

// checkedParents is how many parents are tried, in search of one that has nested records.
const checkedParents = 20

// Check tries the configuration against the API and the database. It writes nothing, except an OAuth token that rotates.
func (e *Engine) Check(ctx context.Context, resources []string, webhooks bool, report func(subject string, finding probe.Finding)) {
	mirrored, err := e.checkDatabase(ctx)
	report("database", passOrFail(err, "it answers, and can hold the mirror"))

	allowed, _ := budget.Parse(e.config.Resources[0].Dialect.Pace.Budget) // the configuration has checked it
	ctx, share := e.newCheckShare(ctx, allowed, resources)
	root := api.Owner{Account: e.Client.Account()}
	triedByName := map[string]triedResource{"": {below: []api.Owner{root}}}
	for i, r := range e.config.Resources {
		if !e.isOrLeadsTo(r.Name, resources) {
			continue
		}
		share.dealPart()
		tried := e.checkResource(ctx, e.Resources[i], triedByName[r.Parent].below, store.Scrubber(r.Spec))
		triedByName[r.Name] = tried
		for _, finding := range slices.Concat(tried.findings, checkHiddenPaths(r.Spec, tried.sample), checkChildren(r.Spec, tried.sample)) {
			report(r.Name, finding)
		}
		for _, a := range e.config.Actions {
			if a.Resource == r.Name {
				err := e.checkCondition(ctx, r, a.Condition, mirrored, tried.sample)
				report("action "+a.Name, passOrFail(err, "its condition is valid"))
			}
		}
	}

	share.dealRest()
	report("feed", e.checkFeed(ctx, root, share))
	requests := e.estimateRequests(ctx, triedByName)
	if e.Feed != nil {
		requests.idleDay += runsPerDay(e.config.Events)
	}
	for _, finding := range requests.findings(allowed) {
		report("requests", finding)
	}
	if e.Client.Clock.Known() {
		report("clock", e.checkClock(webhooks))
	}
}

func (e *Engine) checkFeed(ctx context.Context, root api.Owner, share *checkShare) (finding probe.Finding) {
	if e.Feed == nil {
		return probe.Findingf(probe.Note, "none is read: a delete whose webhook is lost waits for the audit")
	}
	if reason := share.Watch(func() { finding = probe.CheckFeed(ctx, e.Feed, root, &e.Client.Clock) }); reason != nil {
		return probe.LeftOut(reason, "the list of events")
	}
	return finding
}

func passOrFail(err error, passed string) probe.Finding {
	if err != nil {
		return probe.Finding{Grade: probe.Fail, Text: err.Error()}
	}
	return probe.Finding{Grade: probe.Pass, Text: passed}
}

// isOrLeadsTo reports whether a resource is one of the wanted, or an ancestor whose records are needed to try one.
func (e *Engine) isOrLeadsTo(name string, wanted []string) bool {
	return slices.Contains(wanted, name) || slices.ContainsFunc(e.config.Resources, func(nested Resource) bool {
		return nested.Parent == name && e.isOrLeadsTo(nested.Name, wanted)
	})
}

// checkDatabase also reports whether it holds a mirror that can be read already.
func (e *Engine) checkDatabase(ctx context.Context) (mirrored bool, err error) {
	err = e.Attach(ctx)
	mirrored = err == nil
	if errors.Is(err, schema.ErrNoMirror) || errors.Is(err, schema.ErrOldFormat) {
		err = schema.CheckCanCreate(ctx, e.Store.DB)
	}
	if role := e.config.ReaderRole; err == nil && role != "" {
		err = e.Store.DB.Do(ctx, pg.ReadOnly, func(tx pg.Tx) error { return schema.CheckReader(tx, role) })
	}
	return mirrored, err
}

// triedResource is what trying a resource has shown.
type triedResource struct {
	findings []probe.Finding
	sample   []api.Record
	size     probe.Size
	below    []api.Owner // with which to try the resources that are nested in it
}

// checkResource tries the first of some owners that has records.
func (e *Engine) checkResource(ctx context.Context, r *read.Resource, owners []api.Owner, scrub func(string) string) triedResource {
	tried := triedResource{findings: []probe.Finding{{Grade: probe.Note, Text: "there is no parent record to try it with"}}}
	for _, owner := range owners[:min(len(owners), checkedParents)] {
		tried.findings, tried.sample, tried.size = probe.Check(ctx, r, owner, e.config.Overlap, scrub)
		tried.below = ownersUnder(owner, r.Name, tried.sample)
		if listAnswers := tried.findings[0].Grade == probe.Pass; len(tried.sample) > 0 || !listAnswers {
			break
		}
	}
	return tried
}

// checkHiddenPaths looks for excluded or hashed paths that no record has.
func checkHiddenPaths(spec schema.Spec, sample []api.Record) []probe.Finding {
	documents := make([]string, len(sample))
	for i, record := range sample {
		documents[i] = record.JSON
	}
	paths := store.Unmatched(spec, documents)
	if len(sample) == 0 || len(paths) == 0 {
		return nil
	}
	const text = "none of %d records has the excluded or hashed path %s: if it is misspelt, the field will be stored"
	return []probe.Finding{probe.Findingf(probe.Note, text, len(sample), strings.Join(paths, ", "))}
}

// checkChildren looks for child tables that no record has an array for, or whose arrays say that they are cut.
func checkChildren(spec schema.Spec, sample []api.Record) (findings []probe.Finding) {
	for _, path := range spec.Children {
		cut := 0
		hasArray := func(record api.Record) bool { return gjson.Get(record.JSON, path).IsArray() }
		if len(sample) > 0 && !slices.ContainsFunc(sample, hasArray) {
			const text = "none of %d records has an array at %s: if it is misspelt, the table %s will stay empty"
			findings = append(findings, probe.Findingf(probe.Note, text, len(sample), path, spec.ChildName(path)))
		}
		for _, record := range sample {
			if api.IsCut(record.JSON, api.SplitPath(path)) {
				cut++
			}
		}
		if cut > 0 {
			const text = "%d of %d records say that their list at %s is cut, so the table %s would lack rows: mirror that list as a nested resource, with `parent`"
			findings = append(findings, probe.Findingf(probe.Warning, text, cut, len(sample), path, spec.ChildName(path)))
		}
	}
	return findings
}

// checkCondition uses the table's columns, or before the first load those that the sample would give.
func (e *Engine) checkCondition(ctx context.Context, r Resource, condition string, mirrored bool, sample []api.Record) error {
	if mirrored {
		table := e.Store.Table(r.Name)
		if progress, err := table.Progress(ctx); err == nil && progress.Rows > 0 {
			return action.Check(ctx, table, condition)
		}
	}
	return action.CheckAgainst(ctx, e.Store.DB, r.Spec, sample, condition)
}

func (e *Engine) checkClock(webhooks bool) probe.Finding {
	now := time.Now()
	off := e.Client.Clock.At(now).Sub(now).Abs().Round(time.Second)
	switch {
	case off <= time.Minute:
		return probe.Findingf(probe.Pass, "the API's agrees with this machine's")
	case webhooks && off > 4*time.Minute:
		return probe.Findingf(probe.Fail, "the API's is %s off this machine's, so its webhooks would be refused: set this machine's clock", off)
	default:
		return probe.Findingf(probe.Note, "the API's is %s off this machine's; the mirror follows the API's", off)
	}
}
