package e2e

import (
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/apimirror/apimirror/api/sandbox"
	"github.com/apimirror/apimirror/cmd/apimirror/internal/config"
	"github.com/apimirror/apimirror/schema/pgtest"
	"github.com/apimirror/apimirror/webhook"
)

// customers is a world whose API has a provider for each token, all with the same ids. The world's own is ana's.
type customers struct {
	*world
	providers map[string]*sandbox.Provider
	refused   sync.Map // a status for each account
}

func plantedToken(name string) string { return "planted-token-of-" + name }

func newCustomers(t *testing.T, names ...string) *customers {
	c := &customers{world: newWorld(t, sandbox.Options{}, 0), providers: map[string]*sandbox.Provider{}}
	for _, name := range names {
		p := c.Provider
		if name != "ana" {
			p = sandbox.New(sandbox.Options{}, "things")
		}
		p.Seed("things", 3, func(i int) (fields, time.Time) {
			return fields{"owner": name, "lines": []fields{{"n": i}}, "created_at": "of " + name}, p.Now().Add(-time.Hour)
		})
		c.providers[name] = p
	}
	server := httptest.NewServer(c)
	t.Cleanup(server.Close)
	c.settings["api.base_url"] = server.URL
	c.things = "history = true\nchildren = ['lines']\n"
	c.env[config.APIToken] = plantedToken("ana")
	return c
}

func (c *customers) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	name := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "+plantedToken(""))
	if status, refused := c.refused.Load(name); refused {
		w.WriteHeader(status.(int))
	} else if c.providers[name] == nil {
		w.WriteHeader(http.StatusUnauthorized)
	} else {
		r.Header.Set("Authorization", "Bearer "+sandbox.Token)
		c.providers[name].ServeHTTP(w, r)
	}
}

func (c *customers) turnAccountsOn() {
	c.settings["accounts.concurrency"] = 8
	c.env[config.AccountsKey] = "the first key of the accounts"
	delete(c.env, config.APIToken)
}

func (c *customers) feed(want int, stdin string, args ...string) string {
	c.Helper()
	p := c.command(args...)
	p.Stdin = strings.NewReader(stdin)
	return p.spawn().exits(want)
}

func accountLine(name, token string) string {
	return fmt.Sprintf(`{"name": %q, "secrets": {"APIMIRROR_API_TOKEN": %q, "APIMIRROR_WEBHOOK_SECRETS": %q}}`+"\r\n", name, token, sandbox.Secret)
}

func (c *customers) add(names ...string) {
	c.Helper()
	lines := "\uFEFF"
	for _, name := range names {
		lines += accountLine(name, plantedToken(name)) + "\n"
	}
	c.feed(0, lines, "account", "import")
}

func (c *customers) dump() string {
	out, err := exec.Command("pg_dump", "--data-only", c.directURL).CombinedOutput()
	if err != nil {
		c.Fatalf("%v: %s", err, out)
	}
	return string(out)
}

const ownersSQL = "select string_agg(distinct _account || ':' || owner, ' ') || ' ' || count(*) from mirror.things"

func TestADaemonTakesUpAccountsAndRemovalLeavesNoTrace(t *testing.T) {
	c := newCustomers(t, "ana", "zebedee")
	calls := c.receiver()
	c.things += fmt.Sprintf("[[actions]]\nname = 'gone'\nresource = 'things'\non = 'delete'\nurl = '%s'\n", calls.url)
	c.turnAccountsOn()
	c.add("ana")
	p := c.command("run").spawn()
	hooks := p.ready().url
	c.add("zebedee")
	c.await("ana:ana zebedee:zebedee 6", ownersSQL)

	c.run(0, "account", "pause", "zebedee")
	c.expect("an operator has paused it", "select error from mirror._accounts where account = 'zebedee'")
	c.must(sandbox.Deliver(c.Context(), hooks+"/zebedee", c.providers["zebedee"].Put("things", "new", fields{"owner": "zebedee"}, announced)))
	c.run(0, "account", "resume", "zebedee")
	c.await("ana 3, zebedee 4", "select string_agg(account || ' ' || rows, ', ' order by account) from mirror._accounts where fresh_as_of is not null")
	c.mentions(c.run(0, "status", "--account", "zebedee"), "1 account")

	everything := c.dump() + c.log.String()
	for _, secret := range []string{plantedToken(""), sandbox.Secret, c.env[config.AccountsKey]} {
		c.same(false, strings.Contains(everything, secret) || strings.Contains(everything, hex.EncodeToString([]byte(secret))))
	}
	c.mentions(c.run(2, "account", "remove", "zebedee"), "--yes")
	c.mentions(c.run(0, "account", "remove", "zebedee", "--yes"), "4 records")
	c.same(false, strings.Contains(c.dump(), "zebedee"))
	c.expect("ana:ana 3", ownersSQL)
	c.expect("3", "select rows from mirror._status")
	c.same(0, len(calls.all()))
}

func TestAnImportIsStoredWholeOrNotAtAllAndAWrongKeyStopsTheStart(t *testing.T) {
	c := newCustomers(t, "ana")
	c.turnAccountsOn()
	first := accountLine("ana", plantedToken("ana")) + "\n"
	for line, want := range map[string]string{
		`{"name": "bo", "secrets": {"APIMIRROR_API_TOKEN": planted}}`: "not one JSON object",
		`{"name": "../bo"}`:                              "name",
		`{"name": "ana"}`:                                "line 1 has the same name",
		`{"name": "bo", "fields": {"shop": "x"}}`:        "accounts.fields",
		`{"name": "bo", "secrets": {"planted": "x"}}`:    "none of",
		`{"name": "bo", "token": "planted"}`:             "a key other than",
		accountLine("bo", "planted\nX-Other: header"):    "more than one line",
		`{"name": "` + strings.Repeat("x", 1<<20) + `"}`: "longer than",
	} {
		said := c.feed(2, first+line, "account", "import")
		c.mentions(said, "line 3", want)
		c.same(false, strings.Contains(said, "planted"))
	}
	c.expect("0", "select count(*) from mirror._accounts")

	c.add("ana")
	old := c.env[config.AccountsKey]
	c.env[config.AccountsKey] = "the second key of the accounts"
	c.mentions(c.run(2, "run"), config.AccountsKey)
	c.env[config.AccountsKey] += "\n" + old
	c.run(0, "account", "rekey")
	c.env[config.AccountsKey] = "the second key of the accounts"
	c.run(0, "sync")
	c.mentions(c.run(2, "sync", "--account", "nobody"), "no account")
	delete(c.env, config.AccountsKey)
	c.mentions(c.run(2, "sync"), config.AccountsKey)
}

func TestApplyMakesAMirrorTheFirstAccountWithItsHistory(t *testing.T) {
	c := newCustomers(t, "ana", "bo")
	c.run(0, "sync")
	c.put("later", fields{"owner": "ana", "lines": []fields{{"n": 7}}})
	c.run(0, "sync")
	c.put("later", fields{"owner": "ana", "lines": []fields{{"n": 8}}})
	c.run(0, "sync")
	c.exec("create view public.report as select id, owner from mirror.things")

	c.turnAccountsOn()
	c.mentions(c.run(2, "sync"), "apimirror apply")
	c.mentions(c.run(2, "apply", "--yes"), "account add")
	c.add("ana", "bo")
	c.mentions(c.run(0, "apply", "--yes", "--account", "ana"), "those of ana")
	c.expect("ana 5", "select min(_account) || ' ' || count(*) from mirror.things_history")
	c.expect("4", "select rows from mirror._accounts where account = 'ana' and fresh_as_of is not null")
	c.put("later", fields{"owner": "ana", "lines": []fields{{"n": 9}}})
	c.run(0, "sync")
	c.expect("ana:ana bo:bo 7", ownersSQL)
	c.expect("ana/later 9", "select string_agg(_key || ' ' || n, ',') from mirror.things_lines where _parent_id = 'later'")
	c.expect("7 9", "select count(*) || ' ' || (select count(*) from mirror.things_history) from public.report")
	c.run(0, "verify")
}

func TestAccountsInTroubleAreOneAlertAndComeFirst(t *testing.T) {
	c := newCustomers(t, "ana", "bo", "cy", "di")
	alerts := c.receiver()
	c.settings["alerts.url"] = alerts.url
	c.turnAccountsOn()
	c.add("ana", "bo", "cy", "di")
	c.run(0, "sync")
	c.refused.Store("cy", http.StatusUnauthorized)
	c.refused.Store("di", http.StatusUnauthorized)
	c.mentions(c.run(1, "sync"), "2 accounts could not be read")
	c.run(0, "sync", "--account", "ana")
	c.run(0, "status", "--account", "ana")
	c.mentions(c.run(1, "status"), "the credentials fail for 2 accounts: cy, di")
	c.exec("update mirror_internal.tasks set failed_at = now(), error = 'rejected' where account = 'cy'")
	c.expect("1", "select failed from mirror._status")
	c.same(false, strings.Contains(c.problems(), "failed_records"))

	c.refused.Store("bo", http.StatusUnauthorized)
	c.run(1, "sync")
	c.same(1, len(alerts.all()))
	c.exec("update mirror_internal.account_alerts set told_at = told_at - interval '1 hour'")
	c.run(1, "sync")
	c.same(2, len(alerts.all()))
	c.mentions(alerts.all()[1].body, "Now also bo")

	c.every("1s", "poll")
	p := c.command("run").spawn()
	p.ready()
	_, page := p.get("/")
	c.same(true, strings.Index(page, "<td>di<") > 0 && strings.Index(page, "<td>di<") < strings.Index(page, "<td>ana<"))
	_, page = p.get("/?account=AN")
	c.same("true false", fmt.Sprint(strings.Contains(page, "<td>ana<"), strings.Contains(page, "<td>di<")))
	_, metrics := p.get("/metrics")
	c.mentions(metrics, `apimirror_accounts{state="troubled"} 3`)
	c.refused.Clear()
	c.await("0", "select count(error) from mirror._accounts")
	c.same(0, p.end(syscall.SIGTERM))
}

func TestTheRecipeShowsARoleOneAccount(t *testing.T) {
	c := newCustomers(t, "ana", "bo")
	c.turnAccountsOn()
	c.add("ana", "bo")
	c.run(0, "sync")
	role := strings.ToLower(rand.Text()[:8]) // roles outlive the database, and the test may be repeated
	recipe := regexp.MustCompile("(?s)```sql\n(.*?)```").FindStringSubmatch(c.read(root + "docs/accounts.md"))[1]
	c.exec(strings.NewReplacer("orders", "things", "customers", "g"+role, "customer_acme", "r"+role+"ana", "customer_", "r"+role).Replace(recipe))
	c.providers["bo"].Put("things", "later", fields{"owner": "bo", "more": 1}, silent)
	c.run(0, "sync")

	customer := pgtest.Open(t, pgtest.As(c.directURL, "r"+role+"ana"))
	var seen string
	c.must(customer.Get(&seen, ownersSQL))
	c.same("ana:ana 3", seen)
	for _, relation := range []string{"mirror.things_lines", "mirror._accounts", "mirror._deleted", "mirror_internal.accounts"} {
		c.mentions(fmt.Sprint(customer.Get(&seen, "select count(*) from "+relation)), "permission denied")
	}
	c.expect("ana:ana bo:bo 7", ownersSQL)
}

func TestAnotherAccountsTokenWritesNothingUntilItIsAccepted(t *testing.T) {
	c := newCustomers(t, "ana", "bo")
	c.every("1s", "poll")
	c.turnAccountsOn()
	c.add("ana")
	p := c.command("run").spawn()
	c.await("ana:ana 3", ownersSQL)
	c.providers["bo"].Put("things", "new", fields{"owner": "bo"}, silent)

	c.feed(0, accountLine("ana", plantedToken("bo")), "account", "import")
	c.await("true", "select error like '%another account%--accept-account%' from mirror._accounts")
	c.mentions(c.run(1, "sync"), "another account")
	c.expect("ana:ana 3", ownersSQL)

	c.add("ana")
	c.Put("things", "own", fields{"owner": "ana"}, silent)
	c.await("ana:ana 4", ownersSQL)
	c.await("NULL", "select error from mirror._accounts")
	p.end(syscall.SIGTERM)

	c.feed(0, accountLine("ana", plantedToken("bo")), "account", "import")
	c.run(0, "resync", "--account", "ana", "--accept-account", "--accept-older")
	c.expect("ana:bo 4", ownersSQL)
}

func TestOneEndpointTakesTheEventsOfAllAccounts(t *testing.T) {
	c := newCustomers(t, "ana", "bo")
	c.turnAccountsOn()
	c.settings["api.event"] = table{"items": "events", "account": "shop"}
	c.settings["webhook.verify"] = "token"
	c.settings["webhook.token"] = "body:key"
	c.env[config.WebhookSecrets] = "shared"
	c.add("ana", "bo")
	hooks := c.command("run").spawn().ready().url
	c.await("2", "select count(fresh_as_of) from mirror._accounts")
	var events []string
	for _, name := range []string{"ana", "bo", "nobody"} {
		if p := c.providers[name]; p != nil {
			p.Put("things", "new", fields{"owner": name}, silent)
		}
		events = append(events, fmt.Sprintf(`{"id":"e","type":"thing.created","shop":%q,"data":{"object":{"id":"new"}}}`, name))
	}
	c.must(webhook.NewPoster(1).Post(c.Context(), hooks, http.Header{}, []byte(`{"key":"shared","events":[`+strings.Join(events, ",")+`]}`)))
	c.await("ana:ana bo:bo 8", ownersSQL)
	c.expect("ana e, bo e", "select string_agg(_account || ' ' || id, ', ' order by _account) from mirror._events")
}

func TestVerifyNamesAPausedAccountAndComparesTheOthers(t *testing.T) {
	c := newCustomers(t, "ana", "bo")
	c.turnAccountsOn()
	for _, name := range []string{"ana", "bo"} {
		c.add(name)
	}
	c.run(0, "sync")
	c.run(0, "account", "pause", "ana")
	c.mentions(c.run(1, "verify"), "not proven", "the account ana was not compared")
	c.providers["bo"].Delete("things", "1", silent)
	c.mentions(c.run(1, "verify"), "things bo/1: extra", "the account ana was not compared")
}
