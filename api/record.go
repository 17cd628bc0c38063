package api

import (
	"crypto/sha256"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// Limits of one record. One that passes them fails alone.
const (
	MaxRecordBytes = 16 << 20
	MaxRecordDepth = 256
	MaxIDBytes     = 1024
)

// Record is one record as one read returned it.
type Record struct {
	Key     string    // the id; in a nested resource, NestedKey of the parent's id and its own
	Integer bool      // the id is a JSON integer
	Stamp   time.Time // its update time; zero if it has none
	JSON    string
	Began   time.Time // when the request was sent, on this machine's clock
	Deleted bool      // it carries the provider's deleted flag
	Problem string    // why it cannot be stored
	Partial bool      // a thin list named it, but its GET failed

	// Listed is its place in an ordered list. It differs from Stamp when a thin list's GET found a newer version.
	Listed time.Time
}

func (r *Resource) decode(text string, began time.Time) Record {
	id := gjson.Get(text, r.dialect.Record.ID)
	record := Record{Key: scalar(id), JSON: text, Began: began, Deleted: r.isDeleted(text)}
	record.Integer = id.Type == gjson.Number && !strings.ContainsAny(id.Raw, ".eE") && id.Raw != "-0"
	record.Stamp = r.Stamp(text)
	record.Listed = record.Stamp
	switch {
	case record.Key == "" || len(record.Key) > MaxIDBytes:
		record.Key, record.Integer = fmt.Sprintf("%s%.8x", noID, sha256.Sum256([]byte(text))), false
		record.Problem = fmt.Sprintf("it has no id of at most %d bytes at %q (check record.id)", MaxIDBytes, r.dialect.Record.ID)
	case len(text) > MaxRecordBytes:
		record.Problem = fmt.Sprintf("it is larger than %d MiB", MaxRecordBytes>>20)
	case deeperThan(text, MaxRecordDepth):
		record.Problem = fmt.Sprintf("it is nested deeper than %d levels", MaxRecordDepth)
	case record.Stamp.IsZero() && r.Stamped() && !record.Deleted:
		record.Problem = fmt.Sprintf("it has no time at %q (check record.updated and record.time_format)", r.dialect.Record.Updated)
	}
	return record
}

// noID begins the key under which a record with no id is reported.
const noID = "(no id) "

// Stamp reads a record's update time, from the first of the configured paths that has one.
func (r *Resource) Stamp(record string) time.Time {
	for _, path := range r.stampPaths {
		if stamp, ok := r.stamps.parse(scalar(gjson.Get(record, path))); ok {
			if precision := precisionOf(stamp); precision > r.list.precision.Load() {
				r.list.precision.Store(precision)
			}
			return stamp
		}
	}
	return time.Time{}
}

func (r *Resource) isDeleted(record string) bool {
	shape := &r.dialect.Record
	if shape.Deleted == "" {
		return false
	}
	flag := gjson.Get(record, shape.Deleted)
	if len(shape.DeletedValues) > 0 {
		return slices.Contains(shape.DeletedValues, flag.String())
	}
	return truthy(flag)
}

func truthy(value gjson.Result) bool {
	return !slices.Contains([]string{"", "false", "0"}, strings.ToLower(value.String()))
}

var placeholder = regexp.MustCompile(`\{([^{}]+)\}`)

// fill replaces each {field} of a path with an escaped value. It returns "" if one is missing.
func fill(template string, value func(field string) string) string {
	whole := true
	path := placeholder.ReplaceAllStringFunc(template, func(match string) string {
		text := value(match[1 : len(match)-1])
		whole = whole && text != "" && len(text) <= MaxIDBytes
		if text == "." || text == ".." { // a server would read these as a step in the path
			return strings.Repeat("%2E", len(text))
		}
		return url.PathEscape(text)
	})
	if !whole {
		return ""
	}
	return path
}
