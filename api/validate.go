package api

import (
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// Mistake is a setting that cannot work. Key is relative to the table that was checked.
type Mistake struct{ Key, Problem string }

// OneOf reports a value outside a fixed set.
func OneOf(key, value string, allowed ...string) []Mistake {
	return Unless(slices.Contains(allowed, value), key, fmt.Sprintf("%q is not one of %s", value, strings.Join(allowed, ", ")))
}

// Unless reports a problem when ok is false.
func Unless(ok bool, key, problem string) []Mistake {
	if ok {
		return nil
	}
	return []Mistake{{key, problem}}
}

// Under puts a table's name before each key.
func Under(table string, mistakes []Mistake) []Mistake {
	for i := range mistakes {
		mistakes[i].Key = table + "." + mistakes[i].Key
	}
	return mistakes
}

// Mistakes lists what is wrong with a resource's dialect.
func (d Dialect) Mistakes(nested bool) []Mistake {
	mistakes := slices.Concat(
		Under("auth", d.Auth.Mistakes()), Under("list", d.List.mistakes()),
		Unless(nested == (d.List.parentPlaceholders() != nil), "list.path",
			"a nested resource needs both `parent` and a field of it in list.path or list.query, such as /orders/{parent.id}/refunds"),
		Unless(d.Get.Path == "" || placeholder.MatchString(strings.NewReplacer("{list}", "", "{resource}", "").Replace(d.Get.Path)),
			"get.path", `needs a field of the record, such as {id}, or "" if the API has no GET`),
		Unless(!d.List.Thin || d.Get.Path != "", "list.thin", "needs get.path, to read the whole record"),
		Unless(d.Record.ID != "", "record.id", "cannot be empty"),
		timeMistakes("record.time_format", d.Record.TimeFormat, "record.time_zone", d.Record.TimeZone),
	)
	for key, patterns := range map[string][]string{"hints.types": d.Hints.Types, "hints.deletes": d.Hints.Deletes} {
		for _, pattern := range patterns {
			_, err := path.Match(pattern, "")
			mistakes = append(mistakes, Unless(err == nil, key, fmt.Sprintf("%q is not a pattern", pattern))...)
		}
	}
	return mistakes
}

// Mistakes lists what is wrong with the feed's description.
func (f Feed) Mistakes() []Mistake {
	if f.Path == "" {
		return nil
	}
	return slices.Concat(f.mistakes(), Under("auth", f.Auth.Mistakes()), Under("event", f.Event.Mistakes()),
		Unless(f.Event.ID != "", "event.id", "a feed is read more than once, so its events need ids"),
		Unless(f.KeptDays > 0, "kept_days", "must be at least 1"))
}

// Mistakes lists what is wrong with the description of an event.
func (e Envelope) Mistakes() []Mistake { return timeMistakes("time_format", e.TimeFormat, "", "UTC") }

func (l List) mistakes() []Mistake {
	// The bound takes the place of a fixed parameter of its name. That may be a bound itself, but any other filter would be lost.
	fixed := l.Query[l.Since]
	start, _, _ := strings.Cut(l.BoundTemplate, "{}")
	keepsFilter := l.BoundIn != inQuery || strings.Contains(l.BoundTemplate, fixed) || strings.HasPrefix(fixed, start)
	return slices.Concat(
		Unless(strings.HasPrefix(l.Path, "/"), "path", "must begin with /"),
		Unless(!strings.Contains(l.Path, "?"), "path", "cannot hold parameters: put them in `query`"),
		OneOf("method", l.Method, "GET", "POST"),
		OneOf("order", l.Order, OrderUpdated, OrderNone),
		OneOf("bound_in", l.BoundIn, inQuery, inHeader, inBody),
		OneOf("paging_in", l.PagingIn, inQuery, inHeader, inBody),
		OneOf("paging", l.Paging, PagingCursor, PagingLink, PagingNextURL, PagingLastID, PagingPage, PagingOffset, PagingNone),
		Unless(l.Body == "" || gjson.Valid(l.Body) && gjson.Parse(l.Body).IsObject(), "body", "must be a JSON object"),
		Unless(l.Method == http.MethodPost || l.Body == "" && l.BoundIn != inBody && l.PagingIn != inBody, "method", `must be "POST" to send a body`),
		Unless(l.BoundTemplate == "" || strings.Contains(l.BoundTemplate, "{}"), "bound_template", "needs {} where the time goes"),
		Unless(keepsFilter, "bound_template", fmt.Sprintf("replaces the parameter %s of `query`, so it has to repeat that filter", l.Since)),
		Unless(l.Size > 0, "size", "must be at least 1"),
		Unless(l.Next != "" || l.Paging != PagingCursor && l.Paging != PagingNextURL, "next", "cannot be empty with this paging"),
		timeMistakes("bound_format", l.BoundFormat, "bound_zone", l.BoundZone),
	)
}

func timeMistakes(formatKey, format, zoneKey, zone string) []Mistake {
	_, err := time.LoadLocation(zone)
	named := slices.Contains([]string{FormatRFC3339, FormatEpochSeconds, FormatEpochMillis}, format)
	return slices.Concat(
		Unless(named || strings.Contains(format, "2006"), formatKey,
			`must be rfc3339, epoch_seconds, epoch_millis or a Go layout such as "2006-01-02 15:04:05"`),
		Unless(err == nil, zoneKey, fmt.Sprintf("%q is not a time zone such as America/Sao_Paulo", zone)))
}
