package sandbox

import (
	"cmp"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

func (p *Provider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p.Requests.Add(1)
	w.Header().Set("Date", p.Now().Format(http.TimeFormat))
	if interceptor := p.intercept.Load(); interceptor != nil && *interceptor != nil {
		(*interceptor)(w, r, p.serve)
	} else {
		p.serve(w, r)
	}
}

func (p *Provider) serve(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // a short one lacks parameters, which shows
	p.mu.Lock()
	faults := p.faults
	status, answer := p.answer(request{r, string(body)}, w.Header())
	cut := p.happens(faults.Cuts)
	p.mu.Unlock()

	time.Sleep(faults.Latency)
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(answer)))
	w.WriteHeader(status)
	if cut {
		answer = answer[:len(answer)/2]
	}
	_, _ = io.WriteString(w, answer) // the client may have left
}

func (p *Provider) happens(rate float64) bool {
	if p.random.Float64() >= rate {
		return false
	}
	p.Failed.Add(1)
	return true
}

func failure(status int) (int, string) {
	return status, encode(Fields{"error": http.StatusText(status)})
}

func (p *Provider) answer(r request, header http.Header) (int, string) {
	if r.Header.Get("Authorization") != "Bearer "+Token {
		return failure(http.StatusUnauthorized)
	}
	if p.happens(p.faults.Errors) {
		return failure(http.StatusInternalServerError)
	}
	data := p.primary
	if p.catchUp(); p.random.Float64() < p.faults.StaleReads {
		data = p.replica
	}
	path, ok := strings.CutPrefix(r.URL.EscapedPath(), "/public/v1/")
	steps := strings.Split(path, "/")
	for i := range steps {
		steps[i], _ = url.PathUnescape(steps[i]) // the server has checked the escapes
	}
	last := len(steps) - 1
	switch {
	case !ok || data[steps[0]] == nil || last >= 2 && data[steps[0]].live[steps[1]] == nil:
		return failure(http.StatusNotFound)
	case last%2 == 0:
		return p.list(data.open(strings.Join(steps, "/")), path == feed, r, header)
	}
	record := data.open(strings.Join(steps[:last], "/")).live[steps[last]]
	if record == nil || p.dialect.Get.Path == "" {
		return failure(http.StatusNotFound)
	}
	return http.StatusOK, wrap(p.dialect.Get.Item, record.JSON)
}

// wrap puts JSON at a path of a new object.
func wrap(path, raw string) string {
	if path == "" {
		return raw
	}
	before, after, _ := strings.Cut(set("{}", path, "@"), `"@"`)
	return before + raw + after
}

func set(document, path string, value any) string {
	document, err := sjson.Set(document, path, value)
	if err != nil {
		panic(err) // only this program's own paths get here
	}
	return document
}

type request struct {
	*http.Request
	body string
}

func (r request) param(place, name string) string {
	switch {
	case name == "":
		return ""
	case place == "header":
		return r.Header.Get(name)
	case place == "body":
		return gjson.Get(r.body, name).String()
	default:
		return r.URL.Query().Get(name)
	}
}

func formatTime(t time.Time, format, zone string) any {
	switch format {
	case "epoch_seconds":
		return t.Unix()
	case "epoch_millis":
		return t.UnixMilli()
	case "rfc3339":
		format = time.RFC3339Nano
	}
	return t.In(location(zone)).Format(format)
}

func parseTime(text, format, zone string) (time.Time, error) {
	number, err := strconv.ParseInt(text, 10, 64)
	switch format {
	case "epoch_seconds":
		return time.Unix(number, 0), err
	case "epoch_millis":
		return time.UnixMilli(number), err
	case "rfc3339":
		format = time.RFC3339
	}
	return time.ParseInLocation(format, text, location(zone))
}

func location(zone string) *time.Location {
	found, _ := time.LoadLocation(zone) // nil for an unknown one
	return cmp.Or(found, time.UTC)
}
