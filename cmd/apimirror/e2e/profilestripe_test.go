//go:build profiles

package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/apimirror/apimirror/api/sandbox"
	"github.com/apimirror/apimirror/cmd/apimirror/internal/config"
	"github.com/apimirror/apimirror/schema/pgtest"
	engine "github.com/apimirror/apimirror/sync"
	"github.com/apimirror/apimirror/sync/jobs"
)

func startStripeMock(w *world) (baseURL string) {
	free := pgtest.FreeAddress(w.TB)
	mock := exec.CommandContext(w.Context(), profileTool("stripe-mock"), "-http-addr", free.String(), "-https-addr", "127.0.0.1:0", "-strict-version-check")
	w.must(mock.Start())
	w.Cleanup(func() { _ = mock.Wait() })
	w.awaitPort(free)
	return "http://" + free.String()
}

// stripe-mock refuses what Stripe's description does not allow, and answers any id with its one fixture of that kind.
func TestProfileOfStripeMirrorsStripeMock(t *testing.T) {
	w := newWorld(t, sandbox.Options{}, 0)
	w.env[config.APIToken] = "sk_test_123"
	text := layerOver(w, "stripe", startStripeMock(w)) + "max_rps = 0\n[resources.events]\nstart = '2000-01-01'\n"
	w.run(0, "sync", "--config", w.file("x.toml", text))
	w.expect("(28,28)", "select (count(*), count(*) filter (where rows > 0)) from mirror._status")
	w.expect("", `select coalesce(string_agg(table_name || '.' || column_name, ' '), '') from information_schema.columns
		where table_schema = 'mirror' and data_type = 'numeric' and column_name ~ '^created$|_at$|_date$|period_(start|end)$'`)

	d := w.startWith(text)
	send := func(kind, object string) {
		now := fmt.Sprint(time.Now().Unix())
		body := fmt.Sprintf(`{"id":"evt_%s","type":%[1]q,"created":%s,"data":%s}`, kind, now, object)
		d.post(http.Header{"Stripe-Signature": {"t=" + now + ",v1=" + hexMAC(sandbox.Secret, now+"."+body)}}, body)
	}
	customer := w.value("select id from mirror.customers")
	send("charge.dispute.created", `{"object":{"id":"dp_new","charge":"ch_new"}}`)
	send("customer.subscription.deleted", `{"object":{"id":"sub_cancelled","customer":"cus_other"}}`)
	send("payment_method.attached", `{"object":{"id":"pm_new","customer":"`+customer+`"}}`)
	send("payment_method.detached", `{"object":{"id":"pm_old","customer":null},"previous_attributes":{"customer":"`+customer+`"}}`)
	for name, id := range map[string]string{"disputes": "dp_new", "charges": "ch_new", "subscriptions": "sub_cancelled", "payment_methods": "pm_new"} {
		w.await("1", fmt.Sprintf("select count(*) from mirror.%s where id = '%s'", name, id))
	}
	w.await("payment_methods", "select resource from mirror._events where id = 'evt_payment_method.detached'")
}

func TestProfileOfStripeTakesEachEventOfItsKindsAndNoOther(t *testing.T) {
	w := newWorld(t, sandbox.Options{}, 0)
	const enabledEvents = `paths./v1/webhook_endpoints.post.requestBody.content.*.schema.properties.enabled_events.items.enum`
	var events []string
	for _, event := range gjson.Get(w.read(profileTool("descriptions/stripe.json")), enabledEvents).Array() {
		events = append(events, event.Str)
	}
	c, err := config.Parse("x.toml", "profile = 'stripe'", config.Env{})
	w.must(err)
	taken := map[string]bool{"invoice.upcoming": true} // its invoice does not exist yet
	families := map[string]bool{}
	for name, r := range c.Resources {
		for _, pattern := range slices.Concat(r.Hints.Types, r.Hints.Deletes) {
			matching := slices.DeleteFunc(slices.Clone(events), func(event string) bool {
				matches, _ := path.Match(pattern, event)
				return !matches
			})
			if len(matching) == 0 {
				t.Errorf("%s: no event matches %s", name, pattern)
			}
			for _, event := range matching {
				taken[event] = true
				families[familyOf(event)] = true
			}
		}
	}
	for _, event := range events {
		if families[familyOf(event)] && !taken[event] {
			t.Errorf("no resource takes %s", event)
		}
	}
}

func familyOf(event string) string {
	family, _, _ := strings.Cut(event, ".")
	return family
}

// longStripe stands before stripe-mock, which judges each request but has only one record of a kind. It makes that
// into a list, and pages and filters it as Stripe's description says.
type longStripe struct {
	url     string
	records int       // in each list, a day apart
	newest  time.Time // when the first was created

	mu       sync.Mutex
	requests int
	ranged   map[string]bool // the paths that were asked for a span of creation times
}

func startLongStripe(w *world, records int) *longStripe {
	mock, err := url.Parse(startStripeMock(w))
	w.must(err)
	s := &longStripe{records: records, newest: time.Now().Add(-time.Hour), ranged: map[string]bool{}}
	proxy := httputil.NewSingleHostReverseProxy(mock)
	proxy.ModifyResponse = s.lengthen
	server := httptest.NewServer(proxy)
	w.Cleanup(server.Close)
	s.url = server.URL
	w.env[config.APIToken] = "sk_test_123"
	return s
}

func (s *longStripe) lengthen(response *http.Response) error {
	query := response.Request.URL.Query()
	s.mu.Lock()
	s.requests++
	if query.Has("created[lt]") && response.StatusCode == http.StatusOK {
		s.ranged[response.Request.URL.Path] = true
	}
	s.mu.Unlock()
	answer, err := io.ReadAll(response.Body)
	if err != nil {
		return err
	}
	if gjson.GetBytes(answer, "object").Str == "list" {
		answer, err = s.page(gjson.GetBytes(answer, "data.0").Raw, query)
	}
	response.Header.Del("Content-Length")
	response.Body = io.NopCloser(strings.NewReader(string(answer)))
	return err
}

func (s *longStripe) page(fixture string, query url.Values) ([]byte, error) {
	number := func(name string) int64 {
		n, _ := strconv.ParseInt(query.Get(name), 10, 64) // 0 if it is not sent
		return n
	}
	records := []json.RawMessage{}
	for i := range s.records {
		id := fmt.Sprintf("id_%s%03d", query.Get("active"), i)
		created := s.newest.AddDate(0, 0, -i).Unix()
		isTooNew := query.Has("created[lt]") && created >= number("created[lt]")
		if id <= query.Get("starting_after") || created < number("created[gte]") || isTooNew {
			continue
		}
		record, _ := sjson.Set(fixture, "id", id) // these paths are plain
		record, _ = sjson.Set(record, "created", created)
		records = append(records, json.RawMessage(record))
	}
	size := min(len(records), int(number("limit")))
	return json.Marshal(table{"object": "list", "data": records[:size], "has_more": size < len(records)})
}

func (s *longStripe) served() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.requests
}

func TestProfileOfStripeLoadsLongListsInRangesThatStripeMockAccepts(t *testing.T) {
	w := newWorld(t, sandbox.Options{}, 0)
	stripe := startLongStripe(w, 24)
	c, err := config.Parse("x.toml", "profile = 'stripe'", config.Env{})
	w.must(err)
	var names []string
	for name, r := range c.Resources {
		if r.Parent == "" && r.List.Range.Field != "" {
			names = append(names, name)
		}
	}
	text := fmt.Sprintf("profile = 'stripe'\nonly = ['%s']\n[api]\nbase_url = %q\nmax_rps = 0\nlist.size = 2\n", strings.Join(names, "', '"), stripe.url)
	w.run(0, "sync", "--config", w.file("x.toml", text))

	w.same(true, len(names) > 10)
	for _, name := range names {
		list := c.Resources[name].List
		w.expect(fmt.Sprint(24*len(list.Variants())), "select count(*) from mirror."+name)
		if !stripe.ranged[strings.ReplaceAll(list.Path, "{resource}", name)] {
			t.Errorf("%s was not read in ranges", name)
		}
	}
	w.expect("0", "select count(*) from mirror_internal.findings where kind = 'range_fails'")
}

// The daemon's schedule is cut short, and what each run costs is multiplied by the runs that a month has.
func TestProfileOfStripeIdlesWithinTheSmallestAllowance(t *testing.T) {
	const allowance = 10_000
	w := newWorld(t, sandbox.Options{}, 0)
	stripe := startLongStripe(w, 2)
	text := layerOver(w, "stripe", stripe.url) + "max_rps = 0\n[schedule]\noverlap = '1s'\n"
	c, err := config.Parse("x.toml", text, w.env)
	w.must(err)
	w.startWith(text)

	const isIdle = `select not exists (select from mirror_internal.jobs where holder is not null or due_at <= now())
		and not exists (select from mirror_internal.tasks) and not exists (select from mirror_internal.marks)`
	costOf := func(kind, resource string) int {
		w.await("true", isIdle)
		before := stripe.served()
		w.exec(fmt.Sprintf("update mirror_internal.jobs set due_at = now() where kind = '%s' and resource = '%s'", kind, resource))
		w.await("true", isIdle)
		cost := stripe.served() - before
		if cost == 0 {
			t.Errorf("the %s of %q made no request", kind, resource)
		}
		return cost
	}
	feed := runsInAMonth(w, c.Schedule.Events) * costOf(jobs.Feed, "")
	polls, audits := 0, 0
	for name, r := range c.Resources {
		if runs := runsInAMonth(w, cmp.Or(r.Poll, c.Schedule.Poll)); runs > 0 {
			polls += runs * costOf(jobs.Poll, name)
		}
		audits += runsInAMonth(w, cmp.Or(r.Audit, c.Schedule.Audit)) * costOf(jobs.Sweep, name)
	}
	t.Logf("31 idle days take %d requests for the feed, %d for polls and %d for audits", feed, polls, audits)
	w.atMost(allowance, int64(feed+polls+audits))
}

func runsInAMonth(w *world, text string) (runs int) {
	schedule, err := engine.ParseSchedule(text)
	w.must(err)
	if schedule == nil {
		return 0
	}
	start := time.Date(2026, time.March, 1, 0, 0, 0, 0, time.UTC) // a month with five Sundays
	for at := schedule.Next(start); !at.After(start.AddDate(0, 1, 0)); at = schedule.Next(at) {
		runs++
	}
	return runs
}
