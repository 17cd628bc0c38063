package read

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/apimirror/apimirror/api"
)

// minSharedIDs is how many ids must repeat in a page, with other times, to be more than records that were being edited.
const minSharedIDs = 3

// recentEdit is how long after an edit a list may still have both versions of a record.
const recentEdit = time.Hour

// failSharedIDs fails the records of a page that have the same id, but differ: only one could be kept. The same record
// twice is harmless, and so are two versions of a few records, or of recent ones. It returns the problems, by key.
func (r *Resource) failSharedIDs(records []api.Record) map[string]string {
	firsts := make(map[string]int, len(records))
	problems := map[string]string{}
	versions := map[string]string{} // the problems of those that may be two versions of one record
	for i, record := range records {
		first, repeated := firsts[record.Key]
		if !repeated {
			firsts[record.Key] = i
			continue
		}
		field, differ := r.tellingField(records[first].JSON, record.JSON)
		switch {
		case !differ:
		case record.Stamp.Equal(records[first].Stamp):
			problems[record.Key] = r.sharedIDProblem(field)
		case time.Since(record.Stamp) > recentEdit && time.Since(records[first].Stamp) > recentEdit:
			versions[record.Key] = r.sharedIDProblem(field)
		}
	}
	if len(versions) >= minSharedIDs {
		maps.Copy(problems, versions)
	}
	for i := range records {
		if problem := problems[records[i].Key]; problem != "" {
			records[i].Problem = problem
		}
	}
	return problems
}

// lastOfEach is for the answer to a sync token, which lists changes in their order, and so may have several of one record.
func lastOfEach(records []api.Record) (kept []api.Record) {
	last := make(map[string]int, len(records))
	for i, record := range records {
		last[record.Key] = i
	}
	for i, record := range records {
		if last[record.Key] == i {
			kept = append(kept, record)
		}
	}
	return kept
}

// tellingField finds a field in which two records differ. It prefers text, which is more often part of a key than a number.
func (r *Resource) tellingField(a, b string) (field string, differ bool) {
	isText := func(path string) bool { return gjson.Get(a, path).Type == gjson.String }
	for _, change := range api.Compare(a, b, r.Dialect.Record.Volatile...) {
		if change.Kind == api.Order || slices.Contains(r.stampPaths, change.Path) || api.Covers(r.Dialect.Record.Volatile, change.Path) {
			continue
		}
		isFirstText := isText(change.Path) && !isText(field)
		if field == "" || isFirstText {
			field = change.Path
		}
	}
	return field, field != ""
}

func (r *Resource) sharedIDProblem(field string) string {
	advice := "record.id"
	if plainKey.MatchString(field) {
		advice = fmt.Sprintf("record.id: they differ in %q, so the key needs that field too", field)
	}
	return "its id is not unique: different records in one page have it (check " + advice + ")"
}
