package api

import "github.com/tidwall/gjson"

// HasTwoValues reports whether a record gives a field on a path more than once, with different values. At takes the
// first of those, and PostgreSQL keeps the last.
func HasTwoValues(text, path string) bool {
	for _, step := range SplitPath(path) {
		if value := gjson.Parse(text); value.IsArray() {
			text = value.Get(step).Raw
			continue
		}
		first := ""
		for member := range Members(text) {
			switch {
			case member.Name != step:
			case first == "":
				first = member.Raw
			case member.Raw != first:
				return true
			}
		}
		text = first
	}
	return false
}

// LastAt follows the names of nested fields as PostgreSQL does: of a field that is given twice, the last counts.
func LastAt(text string, steps []string) gjson.Result {
	for _, step := range steps {
		if value := gjson.Parse(text); value.IsArray() {
			text = value.Get(gjson.Escape(step)).Raw
			continue
		}
		last := ""
		for member := range Members(text) {
			if member.Name == step {
				last = member.Raw
			}
		}
		text = last
	}
	return gjson.Parse(text)
}
