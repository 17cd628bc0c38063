package sandbox

import (
	"time"

	"github.com/apimirror/apimirror/api"
)

// Dialects is a spread of the ways in which real APIs differ, by name.
func Dialects() map[string]api.Dialect {
	dialects := map[string]api.Dialect{}
	for name, change := range map[string]func(*api.Dialect, *api.List){
		"default": func(*api.Dialect, *api.List) {},
		"link, bare and unordered": func(_ *api.Dialect, l *api.List) {
			l.Paging, l.Items, l.Order, l.Since, l.BoundInclusive = api.PagingLink, "", api.OrderNone, "since", true
		},
		"offset with an upper bound": func(_ *api.Dialect, l *api.List) { l.Paging, l.More, l.Until = api.PagingOffset, "", "updated_before" },
		"pages from 0, local times": func(d *api.Dialect, l *api.List) {
			l.Paging, l.FirstPage, l.BoundFormat, l.BoundZone = api.PagingPage, 0, time.DateTime, "America/Sao_Paulo"
			d.Record.TimeFormat, d.Record.TimeZone = time.DateTime, "America/Sao_Paulo"
		},
		"next URL, bound in a header": func(_ *api.Dialect, l *api.List) {
			l.Paging, l.Next, l.More, l.Since, l.BoundIn = api.PagingNextURL, "links.next", "", "If-Modified-Since", "header"
		},
		"POST with epoch milliseconds": func(d *api.Dialect, l *api.List) {
			l.Method, l.Body, l.BoundIn, l.PagingIn, l.Since = "POST", `{"filter":{"op":"GT","value":0}}`, "body", "body", "filter.value"
			l.BoundFormat, d.Record.TimeFormat = api.FormatEpochMillis, api.FormatEpochMillis
		},
		"wrapped, flagged, lone cursor": func(d *api.Dialect, l *api.List) {
			l.Item, d.Get.Item, d.Record.Deleted, l.CursorAlone = "thing", "thing", "deleted", true
			l.BoundFormat, l.BoundTemplate, d.Record.TimeFormat = api.FormatEpochSeconds, "updated>{}", api.FormatEpochSeconds
		},
		"last id, no time": func(d *api.Dialect, l *api.List) {
			l.Paging, l.Since, l.Order, d.Record.Updated = api.PagingLastID, "", api.OrderNone, ""
		},
		"no GET": func(d *api.Dialect, _ *api.List) { d.Get.Path = "" },
		"thin":   func(_ *api.Dialect, l *api.List) { l.Thin = true },
		"one bare page and nothing else": func(d *api.Dialect, l *api.List) {
			l.Paging, l.Items, l.Since, l.Order, d.Record.Updated, d.Get.Path = api.PagingNone, "", "", api.OrderNone, "", ""
		},
	} {
		dialect := api.DefaultDialect()
		change(&dialect, &dialect.List)
		dialects[name] = dialect
	}
	return dialects
}
