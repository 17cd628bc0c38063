package api

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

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

// IsDeclared reports whether record.volatile or record.unordered says that a change is none. The order of an array says
// nothing about that of the arrays within it.
func (c Change) IsDeclared(volatile, unordered []string) bool {
	namesArray := func(pattern string) bool {
		isAsDeep := len(SplitPath(pattern)) == len(SplitPath(c.Path))
		isInner := strings.HasSuffix(c.Path, "[]") && !strings.HasSuffix(pattern, "[]")
		return isAsDeep && !isInner && Covers([]string{pattern}, c.Path)
	}
	return Covers(volatile, c.Path) || c.Kind == Order && slices.ContainsFunc(unordered, namesArray)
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
