package schema

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestFieldsFoldToSnakeCase(t *testing.T) {
	for field, want := range map[string]string{
		"firstName": "first_name", "HTTPServer": "http_server", "userID": "user_id", "Razão Social": "razao_social", "_raw": "raw",
		"2fa": "field_2fa", "": "field", "line1": "line1", "名前": "名前", "a--b": "a_b",
	} {
		if got := snakeCase(field); got != want {
			t.Errorf("%q: got %q, want %q", field, got, want)
		}
	}
}

func FuzzColumnNames(f *testing.F) {
	f.Add("xmin", "XMin")
	f.Add(strings.Repeat("ü名", 40), strings.Repeat("ü名", 41))
	f.Fuzz(func(t *testing.T, a, b string) {
		var names []string
		for _, field := range []string{a, b, a} {
			name := freeName(snakeCase(field), func(name string) bool { return slices.Contains(names, name) })
			if name == "" || name[0] == '_' || len(name) > MaxNameBytes || !utf8.ValidString(name) || strings.ContainsAny(name, "\"\x00 ") ||
				slices.Contains(names, name) || slices.Contains(systemColumns, name) {
				t.Fatalf("%q became %q, after %q", field, name, names)
			}
			names = append(names, name)
		}
	})
}
