package api

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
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
	excluded []string
	whole    bool // the sample is the whole list
	findings []Finding
}

func (c *checker) say(verdict Verdict, format string, args ...any) {
	c.findings = append(c.findings, Finding{verdict, fmt.Sprintf(format, args...)})
}

// Check tries the dialect against the live API, with reads only. It also returns the records that it saw.
func (r *Resource) Check(ctx context.Context, owner Owner, overlap time.Duration, excluded []string) ([]Finding, []Record) {
	c := &checker{Resource: r, owner: owner, excluded: excluded}
	var err error
	if c.sample, c.whole, err = c.some(ctx, Query{}, samplePages); err != nil {
		c.say(Fail, "the list: %v", err)
		return c.findings, nil
	}
	c.say(Pass, "the list answers")
	if len(c.sample) == 0 {
		c.say(Note, "the list is empty, so nothing else can be checked: add a few records and run check again")
	} else if c.records(overlap) {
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

// paging reads the start of the list again in small pages, which must give the same records.
func (c *checker) paging(ctx context.Context) {
	if c.list.Paging == PagingNone {
		if answer, err := c.list.fetch(ctx, Query{Owner: c.owner}, position{}); err == nil {
			if paging, _, _ := guessNext(answer); paging != "" {
				c.say(Fail, "the answer points to a next page (check %s)", c.list.suggestPaging(answer))
			}
		}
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
		c.say(Fail, "small pages give other records than large ones (check list.paging, list.page_param, list.first_page and list.more)")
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
	return err == nil && len(answer.items) > 0 && c.decode(answer.items[0], time.Time{}).Key != ownID(c.sample[0].Key, c.Parent != nil)
}

func ownID(key string, nested bool) string {
	if nested {
		_, key = SplitKey(key)
	}
	return key
}

func has(records []Record, wanted Record) bool {
	return slices.ContainsFunc(records, func(r Record) bool { return r.Key == wanted.Key })
}

// spread picks the first, middle and last of some records.
func spread(records []Record) []Record {
	return slices.CompactFunc([]Record{records[0], records[len(records)/2], records[len(records)-1]}, func(a, b Record) bool { return a.Key == b.Key })
}

func (c *checker) get(ctx context.Context) {
	if c.getPath == "" || c.Parent != nil && !c.Thin() {
		return
	}
	for _, listed := range spread(c.sample) {
		id := ownID(listed.Key, c.Parent != nil)
		got, err := c.Get(ctx, id, c.address(id, listed.JSON, c.owner), false)
		if err != nil && !listed.Deleted {
			c.say(Fail, `the GET of a listed record: %v; if the API has none, set get.path = ""`, err)
			return
		}
		fields := slices.DeleteFunc(differingFields(listed.JSON, got.JSON), func(name string) bool { return slices.Contains(c.excluded, name) })
		if err == nil && len(fields) > 0 && got.Stamp.Equal(listed.Stamp) && !c.Thin() {
			c.say(Fail, "the GET and the list differ in %s, so the row would swing between them (set list.thin = true, or make them equal with get.query or exclude)",
				strings.Join(fields[:min(len(fields), 5)], ", "))
			return
		}
	}
	c.say(Pass, "a GET returns the listed record")
	address := fill(c.getPath, func(field string) string {
		if strings.HasPrefix(field, "parent.") {
			return c.owner.field(field)
		}
		return unusedID(scalar(gjson.Get(c.sample[0].JSON, strings.Replace(field, "id", c.dialect.Record.ID, oneIf(field == "id")))))
	})
	switch _, err := c.Get(ctx, "unused", address, false); {
	case IsGone(err):
		c.say(Pass, "a missing id gives 404")
	case statusOf(err) == 400 || statusOf(err) == 422:
		c.say(Note, "an invented id was refused as malformed, so 404 could not be tried")
	default:
		c.say(Fail, `a missing id does not give 404, so no delete could be confirmed (set get.path = "" to let sweeps decide)`)
	}
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// unusedID has the form of a real id, since many APIs refuse another form with 400.
func unusedID(real string) string {
	if strings.Trim(real, "0123456789") == "" && len(real) < 10 {
		return "2147483000"
	}
	return real[:max(0, len(real)-8)] + "90817263"[max(0, 8-len(real)):]
}

func differingFields(a, b string) (fields []string) {
	first, second := gjson.Parse(a).Map(), gjson.Parse(b).Map()
	both := maps.Clone(first)
	maps.Copy(both, second)
	for _, name := range slices.Sorted(maps.Keys(both)) {
		if first[name].Exists() != second[name].Exists() || !reflect.DeepEqual(first[name].Value(), second[name].Value()) {
			fields = append(fields, name)
		}
	}
	return fields
}

// limits says which parts of the promise this API weakens.
func (c *checker) limits() {
	if c.Parent != nil {
		c.say(Note, "nested: a change that touches neither the parent nor a webhook waits for the audit")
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
