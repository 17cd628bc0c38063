package api_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apimirror/apimirror/api"
	"github.com/apimirror/apimirror/api/sandbox"
)

func connect(t testing.TB, handler http.Handler, adjust ...func(*api.Options, *api.Credentials)) *api.Client {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	base, _ := url.Parse(server.URL)
	options, credentials := api.Options{BaseURL: base, Concurrency: 4, Timeout: 10 * time.Second}, api.Credentials{Token: sandbox.Token}
	for _, change := range adjust {
		change(&options, &credentials)
	}
	return api.NewClient(options, credentials)
}

func listAll(r *api.Resource) (map[string]api.Record, error) {
	records := map[string]api.Record{}
	for page, err := range r.List(context.Background(), api.Query{}) {
		if err != nil {
			return nil, err
		}
		for _, record := range page.Records {
			records[record.Key] = record
		}
	}
	return records, nil
}

func says(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) }
}

const (
	one      = `{"id":"a","updated_at":"2026-01-02T00:00:00Z"}`
	older    = `{"id":"b","updated_at":"2026-01-01T00:00:00Z"}`
	lastPage = `{"data":[` + one + `],"has_more":false}`
)

func TestABadAnswerIsAnErrorAndNeverAnEmptyList(t *testing.T) {
	var strayed atomic.Bool
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { strayed.Store(true) }))
	defer elsewhere.Close()
	var bomb bytes.Buffer
	zip := gzip.NewWriter(&bomb)
	_, _ = zip.Write(make([]byte, api.MaxAnswerBytes+1))
	_ = zip.Close()

	for name, c := range map[string]struct {
		handler http.HandlerFunc
		paging  string
		want    string
	}{
		"HTML":               {handler: says("<html>"), want: "not valid JSON"},
		"cut":                {handler: says(lastPage[:20]), want: "not valid JSON"},
		"no list":            {handler: says(`{"message":"maintenance"}`), want: "list.items"},
		"null list":          {handler: says(`{"data":null}`), want: "list.items"},
		"no cursor":          {handler: says(`{"data":[` + one + `],"has_more":true}`), want: "list.next"},
		"repeated cursor":    {handler: says(`{"data":[` + one + `],"has_more":true,"next_cursor":"x"}`), want: "does not advance"},
		"wrong order":        {handler: says(`{"data":[` + one + `,` + older + `],"has_more":false}`), want: "list.order"},
		"no sign of paging":  {handler: says(`{"data":[` + older + `,` + one + `]}`), want: "list.paging"},
		"ignored page":       {handler: says(`{"data":[` + older + `,` + one + `]}`), paging: "page", want: "does not advance"},
		"next elsewhere":     {handler: says(`{"data":[],"next_cursor":"` + elsewhere.URL + `"}`), paging: "next_url", want: "another origin"},
		"redirect elsewhere": {handler: http.RedirectHandler(elsewhere.URL, http.StatusFound).ServeHTTP, want: "another origin"},
		"bomb": {want: "larger than", handler: func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Encoding", "gzip")
			_, _ = w.Write(bomb.Bytes())
		}},
		"trickle": {want: "api.timeout", handler: func(w http.ResponseWriter, r *http.Request) {
			for ; r.Context().Err() == nil; time.Sleep(10 * time.Millisecond) {
				_, _ = io.WriteString(w, " ")
				w.(http.Flusher).Flush()
			}
		}},
	} {
		dialect := api.DefaultDialect()
		if dialect.Auth = (api.Auth{Type: api.AuthQuery, Name: "key"}); c.paging != "" {
			dialect.List.Paging = c.paging
		}
		client := connect(t, c.handler, func(o *api.Options, _ *api.Credentials) {
			if name == "trickle" {
				o.Timeout = 100 * time.Millisecond
			}
		})
		_, err := listAll(client.Resource("things", dialect, nil))
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), sandbox.Token) {
			t.Errorf("%s: got %v, want an error with %q and no token", name, err, c.want)
		}
	}
	if strayed.Load() {
		t.Error("a request went to another origin")
	}
}

func TestABoundAlsoSuitsAServerThatComparesTimesAsText(t *testing.T) {
	for _, stamp := range []string{"2026-01-02T10:00:00Z", "2026-01-02T10:00:00.121Z", "2026-01-02T10:00:00.122500Z"} {
		r := connect(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if bound := r.FormValue("updated_after"); stamp <= bound {
				t.Errorf("the bound %s leaves %s out", bound, stamp)
			}
			says(`{"data":[{"id":"a","updated_at":"`+stamp+`"}],"has_more":false}`)(w, r)
		})).Resource("things", api.DefaultDialect(), nil)
		from, _ := time.Parse(time.RFC3339, stamp)
		for range 2 { // before and after it has seen a time
			for _, err := range r.List(t.Context(), api.Query{From: from}) {
				if err != nil {
					t.Error(err)
				}
			}
		}
	}
}

func TestACursorOnTheLastPageIsNotFollowed(t *testing.T) {
	client := connect(t, says(`{"data":[`+one+`],"has_more":false,"next_cursor":"x"}`))
	if records, err := listAll(client.Resource("things", api.DefaultDialect(), nil)); err != nil || len(records) != 1 || client.Requests() != 1 {
		t.Errorf("%d records in %d requests, %v", len(records), client.Requests(), err)
	}
}

func TestARecordPastALimitFailsAlone(t *testing.T) {
	deep := `{"id":"deep","updated_at":"2026-01-02T00:00:00Z","x":` + strings.Repeat("[", 300) + strings.Repeat("]", 300) + "}"
	long := `{"id":"` + strings.Repeat("x", api.MaxIDBytes+1) + `"}`
	huge := `{"id":"huge","updated_at":"2026-01-02T00:00:00Z","x":"` + strings.Repeat("x", api.MaxRecordBytes) + `"}`
	client := connect(t, says(`{"data":[`+strings.Join([]string{one, deep, long, huge, `{"id":"undated","updated_at":null}`}, ",")+`],"has_more":false}`))
	records, err := listAll(client.Resource("things", api.DefaultDialect(), nil))
	if err != nil || len(records) != 5 {
		t.Fatalf("%d records, %v", len(records), err)
	}
	for key, record := range records {
		if (record.Problem == "") != (key == "a") {
			t.Errorf("%.20s has the problem %q", key, record.Problem)
		}
	}
}

func TestAGetOfAnotherRecordIsAnError(t *testing.T) {
	r := connect(t, says(one)).Resource("things", api.DefaultDialect(), nil)
	if _, err := r.Get(t.Context(), "b", r.Address("b", ""), false); err == nil || !strings.Contains(err.Error(), "get.path") {
		t.Errorf("got %v", err)
	}
	if got := r.Address("../x?y", ""); got != "/public/v1/things/..%2Fx%3Fy" {
		t.Errorf("an id was not kept as text: %s", got)
	}
}

func TestEachKindOfAuthIsSent(t *testing.T) {
	for want, auth := range map[string]api.Auth{
		"Bearer t||": {Type: api.AuthBearer}, "|Key t|": {Type: api.AuthHeader, Name: "X-Key", Prefix: "Key "}, "||t": {Type: api.AuthQuery, Name: "key"},
		"Basic dTp0||": {Type: api.AuthBasic, User: "u"}, "Basic dDo=||": {Type: api.AuthBasic}, "||": {Type: api.AuthNone},
		"Bearer other||": {Type: api.AuthBearer, Token: "${OTHER}"},
	} {
		client := connect(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if got := r.Header.Get("Authorization") + "|" + r.Header.Get("X-Key") + "|" + r.URL.Query().Get("key"); got != want {
				t.Errorf("%+v sent %q", auth, got)
			}
			says(lastPage)(w, r)
		}), func(_ *api.Options, c *api.Credentials) {
			c.Token, c.Named = "t", map[string]string{"${OTHER}": "other"}
		})
		dialect := api.DefaultDialect()
		dialect.Auth = auth
		if _, err := listAll(client.Resource("things", dialect, nil)); err != nil {
			t.Error(err)
		}
	}
}

func TestARotatedRefreshTokenOutlivesTheProcess(t *testing.T) {
	var (
		generation atomic.Int32
		revoked    atomic.Bool
		stored     []byte
	)
	provider := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch n := generation.Load(); {
		case r.URL.Path == "/token" && (r.FormValue("refresh_token") == fmt.Sprint("refresh-", n) || r.FormValue("grant_type") == "client_credentials"):
			revoked.Store(false)
			w.Header().Set("Content-Type", "application/json")
			_, _ = fmt.Fprintf(w, `{"access_token":"access-%d","refresh_token":"refresh-%[1]d","expires_in":3600}`, generation.Add(1))
		case r.Header.Get("Authorization") == fmt.Sprint("Bearer access-", n) && !revoked.Load():
			says(lastPage)(w, r)
		default:
			http.Error(w, r.FormValue("refresh_token"), http.StatusUnauthorized)
		}
	})
	list := func(refreshToken string) error {
		dialect := api.DefaultDialect()
		client := connect(t, provider, func(o *api.Options, c *api.Credentials) {
			dialect.Auth, c.RefreshToken = api.Auth{Type: api.AuthOAuth2, TokenURL: o.BaseURL.String() + "/token", ClientID: "id"}, refreshToken
			o.Vault = func(_ context.Context, renew func([]byte) ([]byte, error)) error {
				sealed, err := renew(stored)
				if err == nil {
					stored = sealed
				}
				return err
			}
		})
		_, err := listAll(client.Resource("things", dialect, nil))
		return err
	}
	for process := range 3 {
		if err := list("refresh-0"); err != nil {
			t.Fatalf("process %d: %v", process, err)
		}
		revoked.Store(process == 1)
	}
	if generation.Load() != 2 || bytes.Contains(stored, []byte("refresh-")) {
		t.Errorf("%d refreshes, want 2; stored %q", generation.Load(), stored)
	}
	if err := list("refresh-wrong"); api.KindOf(err) != api.Rejected || strings.Contains(err.Error(), "refresh-wrong") {
		t.Errorf("a wrong token gave %v", err)
	}
	if err := list(""); err != nil {
		t.Errorf("client credentials: %v", err)
	}
}

func TestAPrivateCAIsTrustedOnlyWhenConfigured(t *testing.T) {
	server := httptest.NewTLSServer(says(lastPage))
	defer server.Close()
	base, _ := url.Parse(server.URL)
	list := func(roots *x509.CertPool) error {
		_, err := listAll(api.NewClient(api.Options{BaseURL: base, Concurrency: 1, Timeout: time.Minute, RootCAs: roots}, api.Credentials{}).Resource("x", api.DefaultDialect(), nil))
		return err
	}
	roots := x509.NewCertPool()
	if err := list(roots); err == nil || !strings.Contains(err.Error(), "api.ca_file") {
		t.Errorf("untrusted: %v", err)
	}
	if roots.AddCert(server.Certificate()); list(roots) != nil {
		t.Errorf("trusted: %v", list(roots))
	}
}

func TestOne429PausesEveryRequestAndMaxRPSPacesThem(t *testing.T) {
	var (
		mu    sync.Mutex
		times []time.Time
	)
	client := connect(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		if times = append(times, time.Now()); len(times) == 1 {
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
		}
		says(lastPage)(w, r)
	}), func(o *api.Options, _ *api.Credentials) { o.Concurrency, o.MaxRPS = 1, 20 })
	var all sync.WaitGroup
	for range 10 {
		all.Go(func() {
			if _, err := listAll(client.Resource("things", api.DefaultDialect(), nil)); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	if len(times) != 11 || times[1].Sub(times[0]) < time.Second || times[10].Sub(times[0]) < 1400*time.Millisecond {
		t.Errorf("requests came at %v", times)
	}
}
