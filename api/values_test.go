package api

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"
	"unicode/utf8"
)

func TestUnstorableTextBecomesReplacementCharacters(t *testing.T) {
	for text, want := range map[string]string{
		`"a\u0000b"`: `"a\ufffdb"`, `"a\\u0000b"`: `"a\\u0000b"`, `"\ud83d\ude00"`: `"\ud83d\ude00"`,
		`"\ud83d\ud83d\ude00"`: `"\ufffd\ud83d\ude00"`, `"\ude00"`: `"\ufffd"`, "\"\xff\"": "\"\uFFFD\"", "\uFEFF{}": "{}",
	} {
		if got, err := CleanJSON(text); got != want || err != nil {
			t.Errorf("%s: got %s, %v, want %s", text, got, err, want)
		}
	}
	if _, err := CleanJSON(strings.Repeat("[", 10<<20)); err == nil || !strings.Contains(err.Error(), "deep") {
		t.Errorf("endless nesting gave %v", err)
	}
}

func FuzzCleanJSON(f *testing.F) {
	f.Add(`{"a":["\u0000\ud83d\\",1e5]}`)
	f.Fuzz(func(t *testing.T, text string) {
		clean, err := CleanJSON(text)
		var decoded string
		if err == nil && (!utf8.ValidString(clean) || json.Unmarshal([]byte(clean), &decoded) == nil && strings.Contains(decoded, "\x00")) {
			t.Errorf("%q is not storable", clean)
		}
		if err == nil && !json.Valid([]byte(clean)) && !DeeperThan(clean, 9999) {
			t.Errorf("%q is not JSON", clean)
		}
	})
}

func TestTimesAreReadExactly(t *testing.T) {
	for _, c := range []struct{ format, zone, text, want string }{
		{FormatRFC3339, "UTC", "2026-03-01T23:30:00.9999999-03:00", "2026-03-02T02:30:00.999999Z"},
		{FormatEpochSeconds, "UTC", "1790000000.000001", "2026-09-21T14:13:20.000001Z"},
		{FormatEpochMillis, "UTC", "1790000000123", "2026-09-21T14:13:20.123Z"},
		{FormatDotNet, "UTC", "/Date(1790000000123+0200)/", "2026-09-21T14:13:20.123Z"},
		{FormatDotNet, "UTC", "/Date(-86400000)/", "1969-12-31T00:00:00Z"},
		{time.DateTime, "America/Sao_Paulo", "2026-01-01 00:00:00", "2026-01-01T03:00:00Z"},
	} {
		if got, ok := NewTimeFormat(c.format, c.zone).Parse(c.text); !ok || got.Format(time.RFC3339Nano) != c.want {
			t.Errorf("%s: got %s, want %s", c.text, got, c.want)
		}
	}
}

// In the hour that repeats, the server may read a bound as either of two moments. Neither may be after ours.
func TestALocalBoundSkipsNothingWhenClocksGoBack(t *testing.T) {
	format := NewTimeFormat(time.DateTime, "Europe/Berlin")
	for at := time.Date(2026, 10, 24, 23, 0, 0, 0, time.UTC); at.Hour() != 4; at = at.Add(20 * time.Minute) {
		for later := at.Add(20 * time.Minute); later.Before(at.Add(3 * time.Hour)); later = later.Add(20 * time.Minute) {
			if later.In(format.Zone).Format(time.DateTime) == format.Format(at, PrecisionMillis) {
				t.Errorf("the bound for %s can be read as %s", at, later)
			}
		}
	}
}

func FuzzTimes(f *testing.F) {
	f.Add("2026-03-01T23:30:00Z")
	f.Add("1790000000.5")
	f.Fuzz(func(t *testing.T, text string) {
		for _, name := range []string{FormatRFC3339, FormatEpochSeconds, FormatEpochMillis, FormatDotNet, "2006-01-02T15:04:05Z0700", "2006-01-02 15:04:05Z07:00", "2006-01-02 15:04:05 -0700", "2006-01-02T15:04:05", time.DateTime} {
			format := NewTimeFormat(name, "UTC")
			at, ok := format.Parse(text)
			if back, again := format.Parse(format.Format(at, PrecisionMillis)); ok && (at.IsZero() || !again || back.After(at)) {
				t.Errorf("%s: %q is %s, whose bound is %s", name, text, at, back)
			}
		}
	})
}

func TestCompareNamesPathsAndTellsAnOrderFromAChange(t *testing.T) {
	for _, c := range []struct{ a, b, want string }{
		{`{"a":1.50,"b":"\u00e9"}`, `{"b":"é", "a":1.5}`, "[]"},
		{`{"a":{"b.c":1}}`, `{"a":{"b.c":2}}`, `[{a.b\.c all}]`},
		{`{"a":{}}`, `{"a":null,"b":1}`, "[{a all} {b all}]"},
		{`{"tags":["x","y"]}`, `{"tags":["y","x"]}`, "[{tags order}]"},
		{`{"tags":["x","y"]}`, `{"tags":["y","z"]}`, "[{tags some}]"},
		{`{"f":[{"n":1,"url":"a"},{"n":2,"url":"b"}]}`, `{"f":[{"n":2,"url":"c"},{"n":1,"url":"d"}]}`, "[{f order} {f.url all}]"},
		{`{"f":[{"a":1},{"b":2}]}`, `{"f":[{"b":2},{"a":1}]}`, "[{f order}]"},

		// Elements trade values.
		{`{"f":[{"n":1,"v":["yes"]},{"n":2,"v":["no"]}]}`, `{"f":[{"v":["no"],"n":2},{"n":1,"v":["yes"]}]}`, "[{f order}]"},
		{`{"f":[{"n":1,"v":["yes"]},{"n":2,"v":["no"]}]}`, `{"f":[{"n":1,"v":["no"]},{"n":2,"v":["yes"]}]}`, "[{f some}]"},
		{`{"o":{"f":[{"n":1,"vip":true},{"n":2}]}}`, `{"o":{"f":[{"n":1},{"n":2,"vip":true}]}}`, "[{o.f some}]"},
		{`{"f":[{"n":1,"v":0,"u":"a"},{"n":2,"v":9,"u":"b"}]}`, `{"f":[{"n":1,"v":9,"u":"c"},{"n":2,"v":0,"u":"d"}]}`, "[{f some} {f.u all}]"},
		{`{"pairs":[[1,2],[3,4]]}`, `{"pairs":[[1,3],[2,4]]}`, "[{pairs some} {pairs[] some}]"},

		// An array within another has an order of its own.
		{`{"pairs":[[1,2],[3,4]]}`, `{"pairs":[[3,4],[1,2]]}`, "[{pairs order}]"},
		{`{"pairs":[[1,2],[3,4]]}`, `{"pairs":[[2,1],[3,4]]}`, "[{pairs[] order}]"},
		{`{"f":[{"at":[1,2]},{"at":[3,4]}]}`, `{"f":[{"at":[3,4]},{"at":[2,1]}]}`, "[{f order} {f.at order}]"},

		// Signatures.
		{`{"v":["low","https://f/x?s=1"]}`, `{"v":["low","https://f/x?s=2"]}`, "[{v queries}]"},
		{`{"v":["low","https://f/x?s=1"]}`, `{"v":["https://f/x?s=2","low"]}`, "[{v order} {v queries}]"},
		{`{"v":["low","https://f/x?s=1"]}`, `{"v":["high","https://f/x?s=2"]}`, "[{v all}]"},
		{`{"v":["https://f/x?s=1"]}`, `{"v":["https://f/x?s=2","https://f/y?s=2"]}`, "[{v all}]"},
		{`{"v":"https://f/x?s=1"}`, `{"v":"https://f/y?s=2"}`, "[{v all}]"},
		{`{"v":null}`, `{"v":"https://f/x?s=2"}`, "[{v all}]"},
		{`{"v":"see ![](https://f/x?s=1) now"}`, `{"v":"see ![](https://f/x?s=2) now"}`, "[{v queries}]"},
		{`{"v":"see ![](https://f/x?s=1) now"}`, `{"v":"see ![](https://f/x?s=2) later"}`, "[{v all}]"},
	} {
		if got := fmt.Sprint(Compare(c.a, c.b)); got != c.want {
			t.Errorf("%s and %s: got %s, want %s", c.a, c.b, got, c.want)
		}
	}
}

func TestAnInnerListIsCutOnlyIfItsHolderSaysSo(t *testing.T) {
	for record, want := range map[string]bool{
		`{"lines":{"data":[1],"has_more":true}}`: true, `{"lines":{"data":[1],"total_count":2}}`: true,
		`{"lines":{"data":[1],"has_more":false,"total_count":1}}`: false, `{"lines":null}`: false,
	} {
		if got := IsCut(record, []string{"lines", "data"}); got != want {
			t.Errorf("%s: got %t", record, got)
		}
	}
}

func TestAContentKeyIgnoresOnlyTheDeclaredOrder(t *testing.T) {
	dialect := Dialect{Record: Shape{Unordered: []string{"line"}}}
	key := dialect.IDOf(`{"line": [[1, 2], [3, 4]], "steps": [1, 2]}`)
	for record, isSame := range map[string]bool{
		`{"line": [[3, 4], [1, 2]], "steps": [1, 2]}`: true,
		`{"line": [[2, 1], [3, 4]], "steps": [1, 2]}`: false,
		`{"line": [[1, 2], [3, 4]], "steps": [2, 1]}`: false,
	} {
		if got := dialect.IDOf(record) == key; got != isSame {
			t.Errorf("%s has the same key: %v", record, got)
		}
	}
}
