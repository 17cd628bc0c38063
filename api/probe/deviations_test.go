package probe_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/apimirror/apimirror/api"
	"github.com/apimirror/apimirror/api/probe"
	"github.com/apimirror/apimirror/api/read"
	"github.com/apimirror/apimirror/api/sandbox"
	"github.com/apimirror/apimirror/api/sandbox/apitest"
)

// report is what check finds, a line each.
func report(t *testing.T, handler http.Handler, dialect api.Dialect) string {
	r := read.NewResource(apitest.Connect(t, handler), "things", dialect, nil)
	findings, _, _ := probe.Check(t.Context(), r, api.Owner{}, time.Minute, strings.Clone)
	var lines strings.Builder
	for _, finding := range findings {
		fmt.Fprintln(&lines, finding.Grade, finding.Text)
	}
	return lines.String()
}

// expectOnly fails unless the report has the wanted text, and no failure or warning beside it.
func expectOnly(t *testing.T, report, want string) {
	t.Helper()
	rest := strings.Replace(report, want, "", 1)
	if !strings.Contains(report, want) || strings.Contains(rest, "FAIL ") || strings.Contains(rest, "warn ") {
		t.Errorf("want only %q, got:\n%s", want, report)
	}
}

func TestCheckGradesEachDeviation(t *testing.T) {
	for kind, want := range map[string]string{
		"stale index":             "note 1 of 60 records are out of order",
		"null update times":       "ok update times are in order",
		"recent window":           "note with no filter by time the list leaves older records out",
		"record twice":            "ok 60 records have ids",
		"id not unique":           "FAIL 5 of 60 records cannot be stored: its id is not unique",
		"empty as 204":            "ok the filter goes by update time",
		"empty as 304":            "ok the filter goes by update time",
		"empty as null":           "ok the filter goes by update time",
		"GET has less":            "note only the list has attachments",
		"signed URL":              "note reads of one version differ in receipt_url",
		"array in changing order": "note reads of one version have tags in a changing order",
	} {
		deviations := sandbox.EachDeviation()[kind]
		dialect := deviations.Configure(api.DefaultDialect())
		p := apitest.Seeded(dialect, 20, 60)
		p.SetDeviations(deviations)
		expectOnly(t, report(t, p, dialect), want)
	}
}

func TestADeclaredVolatileFieldDrawsNoNote(t *testing.T) {
	dialect := api.DefaultDialect()
	dialect.Record.Volatile = []string{"receipt_url"}
	p := apitest.Seeded(dialect, 20, 10)
	p.SetDeviations(sandbox.Deviations{SignedURL: true})
	if got := report(t, p, dialect); strings.Contains(got, "receipt_url") {
		t.Error(got)
	}
}

func TestAGetThatFailsForOneRecordIsAWarning(t *testing.T) {
	p := apitest.Seeded(api.DefaultDialect(), 20, 9)
	p.Put("things", "tenth", nil, sandbox.Write{})
	p.SetDeviations(sandbox.Deviations{RefuseGets: http.StatusForbidden})
	expectOnly(t, report(t, p, api.DefaultDialect()), "warn the GET fails for 1 of ")
}

func TestCheckWarnsOfAFilterThatRevealsMore(t *testing.T) {
	// With pages of 2 the sample is only the start of the list.
	for _, pageCap := range []int{2, 100} {
		for _, name := range []string{"default", "link, bare and unordered"} {
			dialect := sandbox.Dialects()[name]
			p := sandbox.New(sandbox.Options{Dialect: &dialect, Cap: pageCap}, "things")
			p.Seed("things", 40, func(i int) (sandbox.Fields, time.Time) {
				fields := sandbox.Fields{"state": []string{"open", "closed", "open"}[i%3], "archived": i == 20}
				return fields, p.Now().Add(time.Duration(i-40) * time.Hour)
			})
			p.Intercept(func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
				if r.FormValue("state") == "" {
					r.URL.RawQuery += "&state=open"
				}
				serve(w, r)
			})
			expectOnly(t, report(t, p, dialect), "warn state=all lists records")
			dialect.List.Query = map[string]string{"state": "all"}
			expectOnly(t, report(t, p, dialect), "ok the list answers")
		}
	}
}

func TestAFilterThatListsOnlyTheHiddenRecordsCallsForAnotherResource(t *testing.T) {
	p := apitest.Seeded(api.DefaultDialect(), 20, 0)
	for i := range 6 {
		p.Put("things", strconv.Itoa(i), sandbox.Fields{"archived": i == 4}, sandbox.Write{})
	}
	p.Intercept(func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		r.URL.RawQuery += "&archived=false" // the first value counts
		serve(w, r)
	})
	expectOnly(t, report(t, p, api.DefaultDialect()), "warn archived=true lists other records")
}

func TestCheckNeverAdvisesReadingComplaintsAsRecords(t *testing.T) {
	for _, body := range []string{`{"errors":[{"code":"slow_down"}]}`, `{"errors":[]}`, `{"result":{"warnings":[{"id":1}]}}`} {
		if got := report(t, apitest.Says(body), api.DefaultDialect()); !strings.HasPrefix(got, "FAIL") || strings.Contains(got, "perhaps") {
			t.Errorf("%s gave %s", body, got)
		}
	}
}

// catalogue is an API of nine articles that counts pages from 1, and gives everything for page 0 or none. Its GET takes
// documentId, and has more than the list only for the fourth article, which alone has a cover.
func catalogue(w http.ResponseWriter, r *http.Request) {
	var articles []map[string]any
	for i := range 9 {
		articles = append(articles, map[string]any{"id": 100 + i, "documentId": fmt.Sprint("doc", i), "cover": nil})
	}
	articles[3]["cover"] = map[string]any{"id": 1}
	var answer any = articles
	page, _ := strconv.Atoi(r.FormValue("page"))
	size, err := strconv.Atoi(r.FormValue("limit"))
	if err != nil {
		size = 5
	}
	if page > 0 {
		answer = articles[min(9, (page-1)*size):min(9, page*size)]
	}
	if name := path.Base(r.URL.Path); name != "things" {
		i, err := strconv.Atoi(strings.TrimPrefix(name, "doc"))
		if err != nil || i >= len(articles) {
			http.NotFound(w, r)
			return
		}
		articles[3]["cover"] = map[string]any{"id": 1, "width": 640}
		answer = articles[i]
	}
	_ = json.NewEncoder(w).Encode(map[string]any{"data": answer})
}

func inferCatalogue(t *testing.T) api.Dialect {
	client := apitest.Connect(t, http.HandlerFunc(catalogue))
	dialect, err := probe.Infer(t.Context(), client, []api.Auth{{Type: api.AuthNone}}, api.Request{Path: "/things"})
	if err != nil {
		t.Fatal(err)
	}
	return dialect
}

func TestInitChoosesTheKeyThatTheGetTakes(t *testing.T) {
	d := inferCatalogue(t)
	if d.Record.ID != "documentId" || d.Get.Path != "{list}/{id}" || !d.List.Thin || d.List.SizeParam != "limit" || d.List.FirstPage != 1 {
		t.Errorf("got %+v", d)
	}
	expectOnly(t, report(t, http.HandlerFunc(catalogue), d), "ok a GET returns")
}

func TestCheckComparesTheOneRecordThatIsUnlikeTheOthers(t *testing.T) {
	d := inferCatalogue(t)
	d.List.Thin = false
	expectOnly(t, report(t, http.HandlerFunc(catalogue), d), "FAIL the GET has more than the list in cover")
}

func TestAdviceOnPagingNamesKeysThatWork(t *testing.T) {
	for want, spoil := range map[string]func(*api.List){
		`it works with list.paging = "page"` + "\n":     func(l *api.List) { l.Paging = api.PagingLink },
		`it works with list.page_param = "page"` + "\n": func(l *api.List) { l.PageParam = "p" },
	} {
		d := inferCatalogue(t)
		spoil(&d.List)
		if got := report(t, http.HandlerFunc(catalogue), d); !strings.Contains(got, want) {
			t.Errorf("want %q, got:\n%s", want, got)
		}
	}
}

// members cuts its pages by id, and sorts each page by name.
func members(w http.ResponseWriter, r *http.Request) {
	const total = 63
	if path.Base(r.URL.Path) != "things" {
		http.NotFound(w, r)
		return
	}
	number := func(name string) int { n, _ := strconv.Atoi(r.FormValue(name)); return n }
	size := min(cmp.Or(number("limit"), 30), 50)
	start := (max(number("page"), 1) - 1) * size
	page := []map[string]string{}
	for id := start; id < min(start+size, total); id++ {
		page = append(page, map[string]string{"id": strconv.Itoa(id)})
	}
	slices.SortFunc(page, func(a, b map[string]string) int { return strings.Compare(a["id"], b["id"]) })
	w.Header().Set("X-Total-Count", strconv.Itoa(total))
	_ = json.NewEncoder(w).Encode(page)
}

func TestPagesThatAreSortedOneByOneHaveAWayOut(t *testing.T) {
	handler := http.HandlerFunc(members)
	d, err := probe.Infer(t.Context(), apitest.Connect(t, handler), []api.Auth{{Type: api.AuthNone}}, api.Request{Path: "/things"})
	if err != nil {
		t.Fatal(err)
	}
	expectOnly(t, report(t, handler, d), "ok 63 records have ids")
	d.List.SizeParam = "limit"
	d.List.Total = ""
	got := report(t, handler, d)
	if !strings.Contains(got, `it works with list.size_param = "", list.total = "header:X-Total-Count"`) {
		t.Errorf("no way out:\n%s", got)
	}
}
