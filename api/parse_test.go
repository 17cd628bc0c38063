package api

import (
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"
	"unicode/utf8"
)

func TestNextLinkIsFound(t *testing.T) {
	for header, want := range map[string]string{
		`<a>; rel="prev", <b>; rel="next"`:            "b",
		`<a?ids=1,2>; rel="next last"`:                "a?ids=1,2",
		`<a>; title="x, <y>; rel=next", <b>;REL=Next`: "b",
		`<a>; rel="nextish"`:                          "",
		``:                                            "",
	} {
		if got := nextLink([]string{header}); got != want {
			t.Errorf("%s: got %q, want %q", header, got, want)
		}
	}
}

func FuzzNextLink(f *testing.F) {
	f.Add(`<a>; rel="prev", <b>; rel="next last"; title="\""`)
	f.Fuzz(func(t *testing.T, header string) {
		if link := nextLink([]string{header}); link != "" && !strings.Contains(header, "<"+link+">") {
			t.Errorf("%q is no target of %q", link, header)
		}
	})
}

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
		if err == nil && !json.Valid([]byte(clean)) && !deeperThan(clean, 9999) {
			t.Errorf("%q is not JSON", clean)
		}
	})
}

func TestTimesAreReadExactly(t *testing.T) {
	for _, c := range []struct{ format, zone, text, want string }{
		{FormatRFC3339, "UTC", "2026-03-01T23:30:00.9999999-03:00", "2026-03-02T02:30:00.999999Z"},
		{FormatEpochSeconds, "UTC", "1790000000.000001", "2026-09-21T14:13:20.000001Z"},
		{FormatEpochMillis, "UTC", "1790000000123", "2026-09-21T14:13:20.123Z"},
		{time.DateTime, "America/Sao_Paulo", "2026-01-01 00:00:00", "2026-01-01T03:00:00Z"},
	} {
		if got, ok := newTimeFormat(c.format, c.zone).parse(c.text); !ok || got.Format(time.RFC3339Nano) != c.want {
			t.Errorf("%s: got %s, want %s", c.text, got, c.want)
		}
	}
}

// In the hour that repeats, the server may read a bound as either of two moments. Neither may be after ours.
func TestALocalBoundSkipsNothingWhenClocksGoBack(t *testing.T) {
	format := newTimeFormat(time.DateTime, "Europe/Berlin")
	for at := time.Date(2026, 10, 24, 23, 0, 0, 0, time.UTC); at.Hour() != 4; at = at.Add(20 * time.Minute) {
		for later := at.Add(20 * time.Minute); later.Before(at.Add(3 * time.Hour)); later = later.Add(20 * time.Minute) {
			if later.In(format.zone).Format(time.DateTime) == format.format(at, millis) {
				t.Errorf("the bound for %s can be read as %s", at, later)
			}
		}
	}
}

func FuzzTimes(f *testing.F) {
	f.Add("2026-03-01T23:30:00Z")
	f.Add("1790000000.5")
	f.Fuzz(func(t *testing.T, text string) {
		for _, name := range timeFormats {
			format := newTimeFormat(name, "UTC")
			at, ok := format.parse(text)
			if back, again := format.parse(format.format(at, millis)); ok && (at.IsZero() || !again || back.After(at)) {
				t.Errorf("%s: %q is %s, whose bound is %s", name, text, at, back)
			}
		}
	})
}

func TestPausesFollowTheHeaders(t *testing.T) {
	now := time.Unix(1_790_000_000, 0)
	for _, c := range []struct {
		status int
		header http.Header
		want   time.Duration
	}{
		{429, http.Header{"Retry-After": {"2"}}, 2 * time.Second},
		{503, http.Header{"Retry-After": {now.Add(time.Minute).UTC().Format(http.TimeFormat)}}, time.Minute},
		{429, http.Header{"Retry-After": {"1790000005"}}, 5 * time.Second},
		{429, http.Header{"Retry-After": {"999999999"}}, maxPause},
		{429, http.Header{"Retry-After": {"NaN"}}, 0},
		{200, http.Header{"X-Ratelimit-Remaining": {"0"}, "X-Ratelimit-Reset": {"1790000009"}}, 9 * time.Second},
		{200, http.Header{"Ratelimit-Remaining": {"0"}, "Ratelimit-Reset": {"3"}}, 3 * time.Second},
		{200, http.Header{"X-Ratelimit-Remaining": {"1"}, "X-Ratelimit-Reset": {"1790000009"}}, 0},
	} {
		if got := askedPause(c.status, c.header, now); got != c.want {
			t.Errorf("%v: got %s, want %s", c.header, got, c.want)
		}
	}
}

func offline() (*Client, *Resource) {
	client := NewClient(Options{BaseURL: &url.URL{Scheme: "http", Host: "127.0.0.1"}, Concurrency: 1}, Credentials{})
	return client, client.Resource("companies", DefaultDialect(), nil)
}

func TestADeliveryMayHoldSeveralEventsAndIDs(t *testing.T) {
	client, _ := offline()
	dialect := DefaultDialect()
	dialect.Hints = Route{Types: []string{"orders/*"}, Deletes: []string{"*/gone"}, RecordID: "ids"}
	decoder := client.Events(Envelope{Items: "events", ID: "header:X-Id", Type: "header:X-Topic + verb", TimeFormat: FormatRFC3339}, []*Resource{client.Resource("orders", dialect, nil)})
	events, err := decoder.Delivery(http.Header{"X-Id": {"d"}, "X-Topic": {"orders/gone"}}, `{"events":[{"ids":[1,2]},{"ids":["x"],"verb":"not"}]}`)
	var got []string
	for _, e := range events {
		got = append(got, e.ID+" "+e.Key+map[bool]string{true: " deleted"}[e.Deleted])
	}
	if want := "d 1 deleted,d#1 2 deleted,d#2 x"; err != nil || strings.Join(got, ",") != want {
		t.Errorf("got %q, %v, want %q", got, err, want)
	}
}

func FuzzEvents(f *testing.F) {
	f.Add(`{"id":"e","type":"company.deleted","timestamp":"2026-01-01T00:00:00Z","data":{"object":{"id":7,"updated_at":"x"}}}`)
	client, resource := offline()
	decoder := client.Events(DefaultEnvelope(), []*Resource{resource})
	f.Fuzz(func(t *testing.T, body string) {
		events, err := decoder.Delivery(nil, body)
		if err == nil && len(events) == 0 {
			t.Error("neither events nor an error")
		}
		// One event that the database refused would fail all that share its commit.
		for _, e := range events {
			if text := e.ID + e.Type + e.Key; CleanText(text) != text || e.ID == "" || len(e.Key) > MaxIDBytes || e.Time.IsZero() || (e.Key == "") != (e.Resource == "") {
				t.Errorf("%+v is not storable", e)
			}
		}
	})
}

func FuzzPages(f *testing.F) {
	f.Add(`{"data":[{"id":1,"updated_at":"2026-01-01T00:00:00Z"},{"id":"b"},7],"has_more":true,"next_cursor":"c"}`)
	_, resource := offline()
	f.Fuzz(func(t *testing.T, body string) {
		body, err := CleanJSON(body)
		if err != nil || deeperThan(body, 9999) {
			return
		}
		answer, _ := resource.list.split(&call{answer: body})
		for _, item := range answer.items {
			record := resource.decode(item, time.Now())
			if record.Key == "" || !json.Valid([]byte(item)) || record.Problem == "" && (record.Stamp.IsZero() || item[0] != '{') {
				t.Errorf("%q gave %+v", item, record)
			}
		}
	})
}
