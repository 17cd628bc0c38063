package api

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// Change is a path at which two versions of a record differ. The elements of an array share its path.
type Change struct {
	Path      string
	OrderOnly bool // the same values, in another order
}

// Compare lists where two documents differ, by path. Spacing, the order of keys and the spelling of numbers do not count.
// The values at volatile paths are compared too, but may move between the elements of an array.
func Compare(a, b string, volatile ...string) []Change {
	first, second := gjson.Parse(a), gjson.Parse(b)
	changes := compareLeaves(first, second)
	for _, path := range regroupedArrays(first, second, changes, volatile) {
		changes = slices.DeleteFunc(changes, func(change Change) bool { return change.Path == path })
		changes = append(changes, Change{Path: path})
	}
	slices.SortFunc(changes, func(a, b Change) int { return strings.Compare(a.Path, b.Path) })
	return changes
}

// compareLeaves compares the values at each path, whichever element of an array has them.
func compareLeaves(a, b gjson.Result) (changes []Change) {
	first, second := leaves{}, leaves{}
	first.add("", a)
	second.add("", b)
	for path := range second {
		if first[path] == nil {
			changes = append(changes, Change{Path: path})
		}
	}
	for path, values := range first {
		others := second[path]
		if !slices.Equal(values, others) {
			slices.Sort(values)
			slices.Sort(others)
			changes = append(changes, Change{Path: path, OrderOnly: slices.Equal(values, others)})
		}
	}
	return changes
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

// SplitPath cuts a path at its dots. `\.` is a dot within a name, and `[]` says nothing: arrays are entered anyway.
func SplitPath(path string) []string {
	steps := strings.Split(strings.NewReplacer(`\.`, "\x00", "[]", "", "[*]", "").Replace(path), ".")
	for i, step := range steps {
		steps[i] = strings.ReplaceAll(step, "\x00", ".")
	}
	return steps
}

// Covers reports whether a path is one of the patterns, or lies below one. In a pattern, * is any key.
func Covers(patterns []string, path string) bool {
	if len(patterns) == 0 {
		return false
	}
	steps := SplitPath(path)
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		wanted := SplitPath(pattern)
		return len(wanted) <= len(steps) && slices.EqualFunc(wanted, steps[:len(wanted)], func(a, b string) bool { return a == b || a == "*" })
	})
}

// Emptied lists the top-level fields that have content in one version of a record, and none in another.
func Emptied(full, other string) (fields []string) {
	others := gjson.Parse(other).Map()
	gjson.Parse(full).ForEach(func(key, value gjson.Result) bool {
		if !IsEmpty(value) && IsEmpty(others[key.Str]) {
			fields = append(fields, key.Str)
		}
		return true
	})
	return fields
}

// IsEmpty is true for a value that is absent, null, "", [] or {}.
func IsEmpty(value gjson.Result) bool {
	if value.Type == gjson.JSON {
		return strings.TrimSpace(value.Raw[1:len(value.Raw)-1]) == ""
	}
	return value.String() == ""
}
