package api

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"
)

// Verdict is how a check went.
type Verdict string

// The verdicts. A Note is a limit of the API, or something that could not be tried.
const (
	Pass Verdict = "ok"
	Note Verdict = "note"
	Fail Verdict = "FAIL"
)

// Finding is one check's result. A failure names the key to change.
type Finding struct {
	Verdict Verdict
	Text    string
}

// samplePages bounds each list that a check reads.
const samplePages = 10

type checker struct {
	*Resource
	owner    Owner
	sample   []Record
	scrub    func(record string) string
	whole    bool // the sample is the whole list
	findings []Finding
}

func (c *checker) say(verdict Verdict, format string, args ...any) {
	c.findings = append(c.findings, Finding{verdict, fmt.Sprintf(format, args...)})
}

// Check tries the dialect against the live API, with reads only. It also returns the records that it saw. scrub gives what
// would be stored of a record.
func (r *Resource) Check(ctx context.Context, owner Owner, overlap time.Duration, scrub func(record string) string) ([]Finding, []Record) {
	c := &checker{Resource: r, owner: owner, scrub: scrub}
	var err error
	if c.sample, c.whole, err = c.some(ctx, Query{}, samplePages); err != nil {
		c.say(Fail, "the list: %v", err)
		return c.findings, nil
	}
	c.say(Pass, "the list answers")
	if r.Parent == nil && r.IgnoresToken(ctx) {
		c.say(Note, "the list is the same with no token and with a wrong one, so this may be only its public part (check %s)", r.dialect.Auth.settings())
	}
	if len(c.sample) == 0 {
		c.say(Note, "the list is empty, so nothing else can be checked: add a few records and run check again")
	} else if c.records(overlap) {
		c.parentFilter(ctx)
		c.paging(ctx)
		c.bound(ctx)
		c.get(ctx)
	}
	c.limits()
	return c.findings, c.sample
}

// some reads the first pages of a list, each record once. It skips a thin list's GETs.
func (c *checker) some(ctx context.Context, query Query, pages int) (records []Record, whole bool, err error) {
	lean := *c.Resource
	lean.dialect.List.Thin, query.Owner = false, c.owner
	seen := map[string]bool{}
	for page, err := range lean.List(ctx, query) {
		if err != nil {
			return nil, false, err
		}
		for _, record := range page.Records {
			if !seen[record.Key] {
				records, seen[record.Key] = append(records, record), true
			}
		}
		if pages--; pages == 0 && page.More {
			return records, false, nil
		}
	}
	return records, true, nil
}

func (c *checker) records(overlap time.Duration) bool {
	broken := slices.DeleteFunc(slices.Clone(c.sample), func(r Record) bool { return r.Problem == "" })
	if len(broken) > 0 {
		advice := suggestID(broken[0].JSON)
		if path, format := guessStamp(broken[0].JSON); !strings.Contains(broken[0].Key, noID) && path != "" {
			advice = fmt.Sprintf("record.updated = %q and record.time_format = %q", path, format)
		} else if !strings.Contains(broken[0].Key, noID) {
			advice = `record.updated = "" if records have no update time, or "updated_at || created_at" if it is null until the first edit`
		}
		c.say(Fail, "%d of %d records cannot be stored: %s; try %s", len(broken), len(c.sample), broken[0].Problem, advice)
		return false
	}
	c.say(Pass, "%d records have ids", len(c.sample))
	if !c.Stamped() {
		return true
	}
	newest := slices.MaxFunc(c.sample, byStamp).Stamp
	if ahead := newest.Sub(c.client.Clock.At(time.Now())); ahead > overlap {
		c.say(Fail, "a record was updated %s ahead of the API's own clock (check record.time_zone and record.time_format)", ahead.Round(time.Minute))
	} else if newest.Year() < 1980 {
		c.say(Fail, "every record was updated before 1980 (check record.time_format)")
	} else if c.Ordered() {
		c.say(Pass, "update times are in order")
	}
	return true
}

func byStamp(a, b Record) int { return a.Stamp.Compare(b.Stamp) }

// IgnoresToken reports whether the list answers alike with the token, with none, and with a wrong one.
func (r *Resource) IgnoresToken(ctx context.Context) bool {
	auth := r.dialect.Auth
	if auth.Type == AuthNone || auth.Type == AuthOAuth2 || r.client.credentials.Load().token(auth) == "" {
		return false
	}
	wrong := auth
	wrong.Token = "not-the-token"
	// A client of its own, and little patience: strangers are often told to wait for long.
	stranger := NewClient(r.client.options, *r.client.credentials.Load())
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	var first []any
	for _, auth := range []Auth{auth, {Type: AuthNone}, wrong} {
		answer, err := newLister(stranger, auth, r.list.List, "list", r.list.idPath, nil).fetch(ctx, Query{}, position{size: r.list.Size})
		shown := []any{answer.find(guessTotal(answer)).Int(), answer.items}
		if err != nil || first != nil && !reflect.DeepEqual(first, shown) {
			return false
		}
		first = shown
	}
	return true
}

// parentFilter tries a parameter that selects the parent, since an API may ignore one. It cannot ignore a path.
func (c *checker) parentFilter(ctx context.Context) {
	if c.Parent == nil || parentField.MatchString(c.list.Path) {
		return
	}
	invented := c.dialect
	invented.List.Query = maps.Clone(invented.List.Query)
	for name, template := range invented.List.Query {
		invented.List.Query[name] = parentField.ReplaceAllStringFunc(template, func(field string) string { return unusedID(c.owner.field(strings.Trim(field, "{}"))) })
	}
	other := &checker{Resource: c.client.Resource(c.Name, invented, c.Parent), owner: c.owner}
	if records, _, _ := other.some(ctx, Query{}, 1); has(records, c.sample[0]) { // a refusal shows that it is heeded too
		c.say(Fail, "a parent that does not exist has the same records, so the API ignores the parameter (check list.query)")
	}
}

// paging reads the start of the list again in small pages, which must give the same records.
func (c *checker) paging(ctx context.Context) {
	if c.list.Paging == PagingNone {
		if answer, err := c.list.fetch(ctx, Query{Owner: c.owner}, position{}); err == nil {
			if paging, _, _ := guessNext(answer); paging == PagingCursor { // reading has tried the links
				c.say(Fail, "the answer points to a next page (check %s)", c.list.suggestPaging(answer))
				return
			}
		}
		c.say(Note, "no paging: the %d records of one answer count as all; if the API has pages, set list.paging, and list.total to prove it", len(c.sample))
		return
	}
	if len(c.sample) < 3 {
		c.say(Note, "there are too few records to try paging")
		return
	}
	size := min(len(c.sample)/3, 5)
	small, whole, err := c.some(ctx, Query{Size: size}, 8)
	wanted := c.sample[:min(len(c.sample), 3*size)]
	missed := slices.ContainsFunc(wanted, func(r Record) bool { return !has(small, r) })
	switch {
	case err != nil:
		c.say(Fail, "paging: %v", err)
	case missed || whole && len(small) < len(c.sample):
		c.say(Fail, "small pages give other records than large ones (check %s, list.page_param and list.more)", c.list.pagingKeys())
	case c.list.Paging == PagingPage && c.hasEarlierPage(ctx):
		c.say(Fail, "there is a page before the first (check list.first_page, which should perhaps be %d)", c.list.FirstPage-1)
	case c.whole:
		c.say(Pass, "paging advances and ends")
	default:
		c.say(Pass, "paging advances, over the %d pages tried", samplePages)
	}
}

// hasEarlierPage notices pages that count from 0: the second page asked for is then the third.
func (c *checker) hasEarlierPage(ctx context.Context) bool {
	place := position{param: c.list.pageParam(), value: fmt.Sprint(c.list.FirstPage), numeric: true, size: 1}
	answer, err := c.list.fetch(ctx, Query{Owner: c.owner}, place)
	return err == nil && len(answer.items) > 0 && c.decode(answer.items[0], time.Time{}).Key != c.OwnID(c.sample[0].Key)
}

func has(records []Record, wanted Record) bool {
	return slices.ContainsFunc(records, func(r Record) bool { return r.Key == wanted.Key })
}

// spread picks the first, middle and last of some records.
func spread(records []Record) []Record {
	return slices.CompactFunc([]Record{records[0], records[len(records)/2], records[len(records)-1]}, func(a, b Record) bool { return a.Key == b.Key })
}

// limits says which parts of the promise this API weakens.
func (c *checker) limits() {
	if c.Parent != nil {
		c.say(Note, "nested: a change that touches neither the parent nor a webhook waits for the audit; its list stands in for GETs")
	} else if !c.Bounded() {
		c.say(Note, "no bound: every poll reads the whole list, so give a large one a slower `poll`")
	}
	if !c.Stamped() {
		c.say(Note, "no update time: the latest read wins, so a lagging replica can show an older version until the next read")
	}
	if !c.CanGet() {
		c.say(Note, "no GET: a delete takes an event and a sweep, or two sweeps")
	}
}

// Check reads the start of the feed.
func (f *EventFeed) Check(ctx context.Context) Finding {
	for events, err := range f.Since(ctx, f.events.clock.At(time.Now()).Add(-f.Kept/2)) {
		switch {
		case err != nil:
			return Finding{Fail, fmt.Sprintf(`%v; if the API has no feed, set api.feed.path = ""`, err)}
		case len(events) == 0:
			return Finding{Note, "it answers, but has no recent event to check"}
		case !slices.ContainsFunc(events, func(e Event) bool { return e.Resource != "" }):
			return Finding{Note, "no recent event names a mirrored record (check hints.types, hints.object and hints.record_id)"}
		}
		break
	}
	for events, err := range f.Since(ctx, f.events.clock.At(time.Now()).Add(48*time.Hour)) {
		if err == nil && len(events) > 0 && f.list.Since != "" {
			return Finding{Fail, "the bound does not filter (check api.feed.since)"}
		}
		break
	}
	return Finding{Pass, "its events name mirrored records"}
}
