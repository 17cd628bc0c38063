package status

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/apimirror/apimirror/schema/pg"
)

// Count words a number of things.
func Count(n int64, thing string) string {
	if n != 1 {
		thing += "s"
	}
	return fmt.Sprint(n, " ", thing)
}

// RecordsAndLists words both numbers, and leaves out one that is 0.
func RecordsAndLists(records, lists int64) string {
	switch {
	case lists == 0:
		return Count(records, "record")
	case records == 0:
		return Count(lists, "list")
	default:
		return Count(records, "record") + " and " + Count(lists, "list")
	}
}

// Subject words what has failed: a record by its key, and a list by its account and ancestors.
func (f Failure) Subject() string {
	switch {
	case !f.List:
		return f.ID
	case f.ID == "":
		return "the list"
	default:
		return "the list under " + strings.TrimSuffix(f.ID, "/")
	}
}

func roughly(d time.Duration) string {
	switch {
	case d < 2*time.Minute:
		return fmt.Sprintf("%.0f s", d.Seconds())
	case d < 2*time.Hour:
		return fmt.Sprintf("%.0f min", d.Minutes())
	case d < 48*time.Hour:
		return fmt.Sprintf("%.0f h", d.Hours())
	default:
		return fmt.Sprintf("%.0f days", d.Hours()/24)
	}
}

// Ago words a moment for a person.
func (s *Status) Ago(t pg.Time) string {
	if t.IsZero() {
		return "never"
	}
	return roughly(max(0, s.At.Sub(t.Time))) + " ago"
}

// Progress words how far a load is. The total is 0 if it is unknown. The time left follows from how many of the records
// were read in the time that it took.
func Progress(read, total, timed int64, took time.Duration) string {
	if total < max(read, 1) {
		return Count(read, "record") + " read"
	}
	text := fmt.Sprintf("%d of %d read (%d%%)", read, total, 100*read/total)
	if timed == 0 || read == total {
		return text
	}
	left := time.Duration(float64(took) * float64(total-read) / float64(timed))
	return text + ", about " + roughly(max(left, time.Second)) + " left"
}

// Sweep words where a resource's sweep stands.
func (s *Status) Sweep(r Resource) string {
	switch {
	case r.SweepRead == nil:
		return s.Ago(r.AuditedAt)
	case !r.Sweeping:
		return "interrupted"
	case r.LoadedAt.IsZero() || r.Rows == 0:
		return "loading, " + Progress(*r.SweepRead, r.SweepTotal, *r.SweepRead, s.At.Sub(r.SweepBegan.Time))
	default:
		percent := 100 * (*r.SweepRead) / cmp.Or(r.SweepTotal, r.Rows)
		return fmt.Sprintf("under way, %d%%", min(99, percent))
	}
}

// Spending words what the budget was spent on.
func (s *Status) Spending() string {
	each := ""
	if s.Accounts != nil {
		each = " for each account"
	}
	return fmt.Sprintf("The budget is %s%s. Its last span had %s: %d for webhooks and the feed's events, %d for polls and %d for full reads.",
		s.Spent.Budget, each, Count(s.Spent.Total(), "request"), s.Spent.Hints, s.Spent.Polls, s.Spent.Sweeps)
}

// Retrying reports whether some work has failed or waits, even if no operator is needed yet.
func (s *Status) Retrying() bool {
	paused := slices.ContainsFunc(s.Notices, func(p Problem) bool { return p.Kind == "api_paused" })
	return paused || slices.ContainsFunc(s.Resources, Resource.troubled)
}

func (r Resource) troubled() bool { return r.Error != nil || r.Stale || r.Erring+r.Failed+r.Held > 0 }

// TroubledFirst lists the resources, with those that have an error before the rest.
func (s *Status) TroubledFirst() []Resource {
	var troubled, fine []Resource
	for _, r := range s.Resources {
		if r.troubled() {
			troubled = append(troubled, r)
		} else {
			fine = append(fine, r)
		}
	}
	return append(troubled, fine...)
}

// WhereTheRestAre words MoreFailures.
func (s *Status) WhereTheRestAre() string {
	return s.fitCommands(fmt.Sprintf("And %d more. Each record or list that has used up its retries is in `apimirror sql \"select * from _failures\"`.", s.MoreFailures))
}

// minMerged is how many problems of one kind are too many to read one by one.
const minMerged = 4

// Merge shortens a list for a person. Of many problems that differ only in their resource, the first stands for all.
func Merge(problems []Problem) (merged []Problem) {
	gist := func(p Problem) string {
		words := strings.FieldsFunc(p.Text, func(r rune) bool { return strings.ContainsRune(" :,", r) })
		return fmt.Sprint(p.Kind, slices.DeleteFunc(words, func(word string) bool { return word == p.Resource }))
	}
	alike := map[string][]string{}
	for _, p := range problems {
		alike[gist(p)] = append(alike[gist(p)], p.Resource)
	}
	for _, p := range problems {
		resources := alike[gist(p)]
		switch {
		case len(resources) < minMerged:
			merged = append(merged, p)
		case p.Resource == resources[0]:
			p.Text += "; the same holds for " + SomeOf(resources[1:])
			merged = append(merged, p)
		}
	}
	return merged
}

// SomeOf names the first few.
func SomeOf(names []string) string {
	const named = 3
	if len(names) <= named {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:named], ", "), len(names)-named)
}

// fitCommands rewrites each `apimirror …` in a text so that it reaches the mirror that the daemon keeps.
func (s *Status) fitCommands(text string) string {
	return strings.ReplaceAll(text, "`apimirror ", "`"+cmp.Or(s.launch.Command, "apimirror")+" ")
}

func (s *Status) howToStart() string {
	if s.launch.Service {
		return "`sudo systemctl start apimirror`"
	}
	return "`apimirror run`"
}

// howToReload says how a changed secret takes effect.
func (s *Status) howToReload() string {
	switch {
	case s.Daemons == 0:
		return "run `apimirror sync`, or start the daemon with " + s.howToStart()
	case s.launch.Service:
		return "run `sudo systemctl reload apimirror`"
	default:
		return "restart the daemon, or send it SIGHUP if the secret is in a file"
	}
}
