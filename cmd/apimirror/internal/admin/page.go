package admin

import (
	_ "embed"
	"html/template"
	"net/http"
	"slices"
	"sync"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/apimirror/apimirror/sync/status"
)

//go:embed page.html
var pageText string

var pageTemplate = sync.OnceValue(func() *template.Template {
	printer := message.NewPrinter(language.English)
	return template.Must(template.New("").Funcs(template.FuncMap{"n": printer.Sprint}).Parse(pageText))
})

func (s *server) page(w http.ResponseWriter, _ *http.Request) {
	current := s.status()
	if current == nil {
		answer(w, false, "The database does not answer. The daemon keeps trying, and its log says why.")
		return
	}
	w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'")
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Cache-Control", "no-store")
	_ = pageTemplate().Execute(w, struct { // it fails only if the reader has left
		*status.Status
		Plot            plot
		Schema, Version string
	}{current, newPlot(current), s.engine.Store.DB.Schema, s.version})
}

// sources are stacked from the bottom in this order. A resync is an audit by hand.
var sources = []string{"webhook", "feed", "poll", "audit"}

// plot is the last day's changes, by hour and by what found them.
type plot struct {
	Hours               [24]hour
	Totals              []segment
	Peak, Total, Missed int64
}

type hour struct {
	Label    string
	Segments []segment
}

type segment struct {
	Source  string
	Rows    int64
	Percent float64 // of the busiest hour
}

func newPlot(s *status.Status) (p plot) {
	empty := func() (segments []segment) {
		for _, source := range sources {
			segments = append(segments, segment{Source: source})
		}
		return segments
	}
	first := s.At.UTC().Truncate(time.Hour).Add(-23 * time.Hour)
	for i := range p.Hours {
		p.Hours[i] = hour{first.Add(time.Duration(i) * time.Hour).Format("15:04"), empty()}
	}
	p.Totals = empty()
	var sums [24]int64
	for _, change := range s.Changes {
		i, source := int(change.Hour.Sub(first)/time.Hour), slices.Index(sources, change.Source)
		if source < 0 {
			source = len(sources) - 1
		}
		if i >= 0 && i < len(sums) {
			p.Hours[i].Segments[source].Rows += change.Rows
			p.Totals[source].Rows += change.Rows
			sums[i], p.Total = sums[i]+change.Rows, p.Total+change.Rows
		}
	}
	p.Peak, p.Missed = slices.Max(sums[:]), p.Total-p.Totals[0].Rows
	for _, h := range p.Hours {
		for j := range h.Segments {
			h.Segments[j].Percent = 100 * float64(h.Segments[j].Rows) / float64(max(p.Peak, 1))
		}
	}
	return p
}
