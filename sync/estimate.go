package sync

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/apimirror/apimirror/api/probe"
	"github.com/apimirror/apimirror/api/read"
	"github.com/apimirror/apimirror/sync/budget"
	"github.com/apimirror/apimirror/sync/pull"
	"github.com/apimirror/apimirror/sync/store"
)

const day = 24 * time.Hour

// estimate adds up the requests that the resources will take, for one account.
type estimate struct {
	load, idleDay float64
	atLeast       bool
	records       map[string]float64 // by resource
	unread        []string           // the resources of whose lists nothing is known
}

// add takes each of a resource's streams to be as long as the average of those that were measured.
func (e *estimate) add(r Resource, reader *read.Resource, lists measured) {
	streams := 1.0
	if r.Parent != "" {
		streams = e.records[r.Parent]
	}
	records := float64(lists.Records) / float64(lists.streams)
	pages := max(listsOf(reader), float64(lists.Pages)/float64(lists.streams))
	e.records[r.Name] = streams * records
	if streams > 0 && lists.AtLeast {
		e.atLeast = true
	}

	sweep := streams*pages + secondLooks(reader, streams)
	if reader.Thin() {
		sweep += e.records[r.Name]
	}
	e.load += sweep

	polledStreams := streams
	if !r.PollsAll {
		polledStreams = min(streams, 1)
	}
	e.idleDay += polledStreams*idleRequests(r, reader, records, pages) + runsPerDay(r.Audit)*sweep
}

// listsOf counts the lists of one stream.
func listsOf(reader *read.Resource) float64 { return float64(len(reader.Lister.Variants())) }

// secondLooks counts what a sweep asks besides the pages. With many short lists, that can be as much again.
func secondLooks(reader *read.Resource, streams float64) float64 {
	if !reader.Bounded() || !reader.Stamped() {
		return 0
	}
	requests := streams * (listsOf(reader) - 1) // for records that have moved into an earlier list
	if reader.Parent != nil {
		requests += min(streams, pull.MaxProbed) * listsOf(reader)
	}
	return requests
}

// idleRequests counts what one stream's polls and counts take in a day with no change.
func idleRequests(r Resource, reader *read.Resource, records, pages float64) float64 {
	lists := listsOf(reader)
	polls := runsPerDay(r.Poll)
	perPoll := lists
	traits := reader.Traits()
	if readsAll := !traits.Bounded && !traits.Tokened && !traits.NewestFirst; readsAll {
		perPoll = pages
		if r.Dialect.Pace.IsDefault && r.Parent == "" {
			polls = min(polls, float64(day/store.PollPause(int64(records), reader.PageSize())))
		}
	}
	if reader.Deletions() != nil {
		perPoll++
	}
	requests := polls * perPoll
	if reader.HasCount() && traits.Bounded {
		const countsPerDay = float64(day / (5 * time.Minute))
		requests += lists * min(polls, countsPerDay)
	}
	return requests
}

// runsPerDay averages over four weeks.
func runsPerDay(schedule Schedule) float64 {
	const days, mostRuns = 28, 50_000
	began := time.Now()
	runs := 0
	for at := next(schedule, began); !at.IsZero() && at.Sub(began) <= days*day; at = schedule.Next(at) {
		runs++
		if runs == mostRuns {
			return mostRuns * float64(day) / float64(at.Sub(began))
		}
	}
	return float64(runs) / days
}

func (e *estimate) findings(allowed budget.Budget) []probe.Finding {
	if len(e.unread) > 0 {
		return []probe.Finding{probe.Findingf(probe.Note, "there is no estimate, since the list of %s was not read", strings.Join(e.unread, ", "))}
	}
	about := "about"
	if e.atLeast {
		about = "at least"
	}
	findings := []probe.Finding{probe.Findingf(probe.Note, "the first load takes %s %.0f, and an idle day %s %.0f", about, e.load, about, e.idleDay)}
	if allowed.Requests == 0 {
		return findings
	}
	perDay := float64(allowed.Requests) * float64(day) / float64(allowed.Span)
	if e.load > float64(allowed.Requests) {
		findings = append(findings, probe.Findingf(probe.Warning, "the first load passes api.budget of %s, so it takes %s or more (check api.budget and start)",
			allowed.Text, roughly(math.Floor(e.load/float64(allowed.Requests))*allowed.Span.Seconds())))
	}
	if e.idleDay > perDay {
		findings = append(findings, probe.Findingf(probe.Warning,
			"an idle day passes api.budget of %s, so polls will come later than scheduled (check schedule.poll and schedule.audit)", allowed.Text))
	}
	return findings
}

func roughly(seconds float64) string {
	if days := seconds / day.Seconds(); days >= 2 {
		return fmt.Sprintf("%.0f days", days)
	}
	return (time.Duration(seconds) * time.Second).String()
}
