package probe_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apimirror/apimirror/api"
	"github.com/apimirror/apimirror/api/probe"
	"github.com/apimirror/apimirror/api/read"
	"github.com/apimirror/apimirror/api/sandbox"
	"github.com/apimirror/apimirror/api/sandbox/apitest"
	"github.com/apimirror/apimirror/api/transport"
)

func failures(t *testing.T, client *transport.Client, dialect api.Dialect) string {
	findings, _, _ := probe.Check(t.Context(), read.NewResource(client, "things", dialect, nil), api.Owner{}, time.Minute, strings.Clone)
	if findings = slices.DeleteFunc(findings, func(f probe.Finding) bool { return f.Grade != probe.Fail }); len(findings) == 0 {
		return ""
	}
	return fmt.Sprint(findings)
}

func TestCheckPassesEveryRightDialect(t *testing.T) {
	for name, dialect := range sandbox.Dialects() {
		if failed := failures(t, apitest.Connect(t, apitest.Seeded(dialect, 20, 60)), dialect); failed != "" {
			t.Errorf("%s: %s", name, failed)
		}
	}
}

func TestCheckNamesTheKeyOfAWrongGuess(t *testing.T) {
	type change = func(*api.Dialect)
	local := func(d *api.Dialect) { d.List.BoundFormat = time.DateTime }
	for _, c := range []struct {
		both, truth, guess change
		want               string
	}{
		{guess: func(d *api.Dialect) { d.List.Path = "/public/v1/thing" }, want: "list.path"},
		{truth: func(d *api.Dialect) { d.List.Items = "result.rows" }, want: `list.items, which should perhaps be "result.rows"`},
		{truth: func(d *api.Dialect) { d.List.Item = "thing" }, want: `list.item, which should perhaps be "thing"`},
		{truth: func(d *api.Dialect) { d.Record.ID = "uuid" }, want: `record.id, which should perhaps be "uuid"`},
		{truth: func(d *api.Dialect) { d.Record.Updated = "modifiedAt" }, want: `record.updated = "modifiedAt"`},
		{truth: func(d *api.Dialect) { d.Record.TimeFormat = api.FormatEpochMillis }, want: `record.time_format = "epoch_millis"`},
		{truth: func(d *api.Dialect) { d.List.Next = "meta.next" }, want: `list.next, which should perhaps be "meta.next"`},
		{truth: func(d *api.Dialect) { d.List.Paging, d.List.More = api.PagingLink, "" }, want: `list.paging, which should perhaps be "link"`},
		{truth: func(d *api.Dialect) { d.List.More = "" }, guess: func(d *api.Dialect) { d.List.Paging = api.PagingNone }, want: "list.paging"},
		{both: func(d *api.Dialect) { d.List.Order = api.OrderNone }, truth: func(d *api.Dialect) { d.List.PageParam = "after" }, want: "list.page_param"},
		{both: func(d *api.Dialect) { d.List.Paging = api.PagingPage }, truth: func(d *api.Dialect) { d.List.FirstPage = 0 }, want: "list.first_page"},
		{truth: func(d *api.Dialect) { d.List.Order = api.OrderNone }, want: "list.order"},
		{truth: func(d *api.Dialect) { d.List.Since = "since" }, want: "list.since"},
		{truth: func(d *api.Dialect) { d.List.BoundFormat = api.FormatEpochSeconds }, want: "list.bound_format"},
		{both: local, truth: func(d *api.Dialect) { d.List.BoundZone = "America/Sao_Paulo" }, want: "-3h0m0s off against the records' update times (check list.bound_zone"},
		{both: local, truth: func(d *api.Dialect) { d.List.BoundZone = "Asia/Kolkata" }, want: "5h30m0s off"},
		{guess: func(d *api.Dialect) { d.List.BoundInclusive = true }, want: "list.bound_inclusive"},
		{guess: func(d *api.Dialect) { d.List.Until = "before" }, want: "list.until"},
		{truth: func(d *api.Dialect) { d.Get.Item = "thing" }, want: `get.item, which should perhaps be "thing"`},
		{truth: func(d *api.Dialect) { d.Get.Path = "" }, want: "get.path"},
		{guess: func(d *api.Dialect) { d.Get.Path = "{list}/{number}" }, want: "get.path"},
		{truth: func(d *api.Dialect) { d.List.Thin = true }, want: "list.thin"},
	} {
		truth, guess := api.DefaultDialect(), api.DefaultDialect()
		for _, step := range []struct {
			change
			*api.Dialect
		}{{c.both, &truth}, {c.both, &guess}, {c.truth, &truth}, {c.guess, &guess}} {
			if step.change != nil {
				step.change(step.Dialect)
			}
		}
		if failed := failures(t, apitest.Connect(t, apitest.Seeded(truth, 20, 60)), guess); !strings.Contains(failed, c.want) {
			t.Errorf("want a failure with %q, got %q", c.want, failed)
		}
	}
}

func TestCheckNoticesABadTokenAndAMissing404(t *testing.T) {
	p := apitest.Seeded(api.DefaultDialect(), 20, 60)
	if failed := failures(t, apitest.Connect(t, p, func(_ *transport.Options, c *transport.Credentials) { c.Token = "x" }), api.DefaultDialect()); !strings.Contains(failed, "APIMIRROR_API_TOKEN") {
		t.Errorf("a bad token gave %q", failed)
	}
	p.Intercept(func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		if strings.HasSuffix(r.URL.Path, "/2147483000") {
			serve = apitest.Says("{}")
		}
		serve(w, r)
	})
	if failed := failures(t, apitest.Connect(t, p), api.DefaultDialect()); !strings.Contains(failed, "does not give 404") {
		t.Errorf("a missing 404 gave %q", failed)
	}
}

func TestWhatInitInfersReadsTheWholeList(t *testing.T) {
	for name, truth := range sandbox.Dialects() {
		if truth.List.Method == http.MethodPost {
			continue // init starts from a URL, which has no body
		}
		client := apitest.Connect(t, apitest.Seeded(truth, 25, 90))
		guess, err := probe.Infer(t.Context(), client, []api.Auth{{Type: api.AuthBearer}}, api.Request{Path: "/public/v1/things"})
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		listed, err := apitest.ListAll(read.NewResource(client, "things", guess, nil))
		if err != nil || len(listed) != 90 || guess.Record.Updated != truth.Record.Updated || guess.List.Thin != truth.List.Thin || (guess.Get.Path == "") != (truth.Get.Path == "") {
			t.Errorf("%s: %d records, %v, with %+v", name, len(listed), err, guess)
		}
		if name == "default" && (guess.List.Since != "updated_after" || guess.List.Order != api.OrderUpdated) {
			t.Errorf("the bound or the order was missed: %+v", guess.List)
		}
	}
}

func TestCheckSaysWhatIsWrongWithATotal(t *testing.T) {
	dialect := onePage()
	dialect.List.Total = "total"
	for total, want := range map[string]string{
		`null`:        `FAIL "total" is null`,
		`"many"`:      `FAIL "total" is not a number`,
		`{"value":1}`: `FAIL "total" is not a number`,
		`0`:           `FAIL "total" is 0`,
		`"1"`:         "ok the list answers",
	} {
		expectOnly(t, report(t, apitest.Says(`{"data":[{"id":1}],"total":`+total+`}`), dialect), want)
	}
}

func TestCheckNamesTheAddressForAWebPageButNotForBrokenJSON(t *testing.T) {
	expectOnly(t, report(t, apitest.Says("<html>"), onePage()), "FAIL the list: the API's answer is not valid JSON (check api.base_url and list.path)\n")
	expectOnly(t, report(t, apitest.Says(` {"data":[`), onePage()), "FAIL the list: the API's answer is not valid JSON\n")
}
