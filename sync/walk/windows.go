package walk

import (
	"cmp"

	"github.com/apimirror/apimirror/api"
	"github.com/apimirror/apimirror/sync/store"
)

// cutIntoWindows makes each span one that the list gives in one request. A cap in the middle of a longer one would not show.
func (w *Walk) cutIntoWindows(spans []store.Span) (windows []store.Span) {
	if w.traits.Window == 0 {
		return spans
	}
	now := w.Now()
	for _, span := range spans {
		from := api.Later(span.From, w.traits.Start)
		end := cmp.Or(span.To, now)
		for end.Sub(from) > w.traits.Window {
			to := from.Add(w.traits.Window)
			windows = append(windows, store.Span{From: from, To: to})
			from = to
		}
		windows = append(windows, store.Span{From: from, To: span.To})
	}
	return windows
}
