package api

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// Change is a path at which two versions of a record differ. The elements of an array share its path.
type Change struct {
	Path string
	Kind ChangeKind
}

// ChangeKind is as narrow as it can be, so that one which an API makes on every read does not excuse the others.
type ChangeKind string

// The kinds of change.
const (
	AllValues  ChangeKind = "all"     // no value has stayed
	SomeValues ChangeKind = "some"    // some elements of an array have kept theirs, or have traded them
	URLQueries ChangeKind = "queries" // only the queries of URLs differ, as their signatures do
	Order      ChangeKind = "order"   // the array at the path has the same elements in another order
)

// Compare lists where two documents differ, by path. Spacing, the order of keys and the spelling of numbers do not count.
// The values at volatile paths are compared too, but may move between the elements of an array.
func Compare(a, b string, volatile ...string) []Change {
	first, second := gjson.Parse(a), gjson.Parse(b)
	changes := compareLeaves(first, second)
	changes = append(changes, compareArrays(first, second, changes, volatile)...)
	slices.SortFunc(changes, func(a, b Change) int { return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Kind, b.Kind)) })
	return changes
}

// compareLeaves compares the values at each path, whichever element of an array has them.
func compareLeaves(a, b gjson.Result) (changes []Change) {
	first, second := leaves{}, leaves{}
	first.add("", a)
	second.add("", b)
	for path := range second {
		if first[path] == nil {
			changes = append(changes, Change{path, AllValues})
		}
	}
	for path, values := range first {
		others := second[path]
		slices.Sort(values)
		slices.Sort(others)
		if !slices.Equal(values, others) {
			changes = append(changes, Change{path, kindOfChange(values, others)})
		}
	}
	return changes
}

// kindOfChange takes two sorted lists of leaves that differ.
func kindOfChange(values, others []string) ChangeKind {
	hasStayed := func(value string) bool {
		isContent := value != "null" && value != `"` && value[0] != '[' && value[0] != '{'
		_, found := slices.BinarySearch(others, value)
		return isContent && found
	}
	switch {
	case slices.Equal(allWithoutQueries(values), allWithoutQueries(others)):
		return URLQueries
	case slices.ContainsFunc(values, hasStayed):
		return SomeValues
	default:
		return AllValues
	}
}

// urlWithQuery also finds one within a text, such as an image in a description.
var urlWithQuery = regexp.MustCompile(`(https?://[^\s?"'<>]*)\?[^\s"'<>)]*`)

func withoutQueries(text string) string { return urlWithQuery.ReplaceAllString(text, "$1") }

func allWithoutQueries(values []string) []string {
	bare := make([]string, len(values))
	for i, value := range values {
		bare[i] = withoutQueries(value)
	}
	slices.Sort(bare)
	return bare
}

// leaves are a document's values, by path.
type leaves map[string][]string

func (l leaves) add(path string, value gjson.Result) {
	switch {
	case value.IsArray():
		elements := value.Array()
		l[path] = append(l[path], "["+strconv.Itoa(len(elements)))
		for _, element := range elements {
			l.add(path, element)
		}
	case value.IsObject():
		if path != "" {
			l[path] = append(l[path], "{")
		}
		for key, inner := range value.ForEach {
			l.add(pathBelow(path, key.Str), inner)
		}
	default:
		l[path] = append(l[path], plainValue(value))
	}
}

func pathBelow(path, key string) string {
	step := strings.ReplaceAll(key, ".", `\.`)
	if path == "" {
		return step
	}
	return path + "." + step
}

// plainValue spells equal scalars alike.
func plainValue(value gjson.Result) string {
	switch value.Type {
	case gjson.String:
		return `"` + value.Str
	case gjson.Number:
		return plainNumber(value)
	default:
		return value.Raw
	}
}

// plainNumber spells equal numbers alike, as PostgreSQL's jsonb compares them.
func plainNumber(value gjson.Result) string {
	if strings.ContainsAny(value.Raw, "eE") {
		return strconv.FormatFloat(value.Num, 'f', -1, 64)
	}
	if strings.Contains(value.Raw, ".") {
		return strings.TrimSuffix(strings.TrimRight(value.Raw, "0"), ".")
	}
	return value.Raw
}
