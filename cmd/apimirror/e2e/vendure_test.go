//go:build vendure

package e2e

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/apimirror/apimirror/api/sandbox"
	"github.com/apimirror/apimirror/cmd/apimirror/internal/config"
	"github.com/apimirror/apimirror/schema/pgtest"
)

const vendurePassword = `pass"word\of{the}shop`

const vendureServer = `require('@vendure/core').bootstrap({
  apiOptions: { hostname: '127.0.0.1', port: %d },
  authOptions: { tokenMethod: 'bearer', sessionCacheTTL: 0, superadminCredentials: { identifier: 'superadmin', password: %q } },
  dbConnectionOptions: { type: 'postgres', url: %q, synchronize: true },
  paymentOptions: { paymentMethodHandlers: [] },
})`

type vendure struct {
	*world
	url, database, session string
}

func startVendure(w *world) *vendure {
	free := pgtest.FreeAddress(w.TB)
	v := &vendure{world: w, url: "http://" + free.String(), database: pgtest.Database(w.TB)}
	script := fmt.Sprintf(vendureServer, free.Port, vendurePassword, v.database)
	server := exec.CommandContext(w.Context(), "node", w.file("server.js", script))
	server.Dir = w.TempDir()
	server.Env = []string{"NODE_PATH=" + os.Getenv("VENDURE_MODULES"), "VENDURE_DISABLE_TELEMETRY=true"}
	server.Stdout, server.Stderr = &w.log, &w.log
	w.must(server.Start())
	w.Cleanup(func() { _ = server.Wait() })
	w.awaitPort(free)
	v.logIn()
	return v
}

func (v *vendure) logIn() {
	v.mutate(`login(username: "superadmin", password: %q) { __typename }`, vendurePassword)
}

// mutate returns the mutation's result.
func (v *vendure) mutate(format string, args ...any) gjson.Result {
	v.Helper()
	mutation := fmt.Sprintf(format, args...)
	answer := v.post("mutation { result: " + mutation + " }")
	if answer.Get("errors").Exists() {
		v.Fatalf("%s: %s", mutation, answer)
	}
	return answer.Get("data.result")
}

func (v *vendure) post(query string) gjson.Result {
	body, _ := json.Marshal(table{"query": query})
	r, _ := http.NewRequest(http.MethodPost, v.url+"/admin-api", bytes.NewReader(body))
	r.Header = http.Header{"Authorization": {"Bearer " + v.session}, "Content-Type": {"application/json"}}
	response, err := http.DefaultClient.Do(r)
	v.must(err)
	defer func() { _ = response.Body.Close() }()
	answer, err := io.ReadAll(response.Body)
	v.must(err)
	v.session = cmp.Or(response.Header.Get("vendure-auth-token"), v.session)
	return gjson.ParseBytes(answer)
}

// stock adds 130 customers, and three products with two variants each.
func (v *vendure) stock() {
	for i := range 130 {
		v.mutate(`createCustomer(input: {firstName: "first", lastName: "%d", emailAddress: "%[1]d@example.com"}) { __typename }`, i)
	}
	zone := v.mutate(`createZone(input: {name: "all"}) { id }`).Get("id").Raw
	v.mutate(`updateChannel(input: {id: 1, defaultTaxZoneId: %s, defaultShippingZoneId: %[1]s}) { __typename }`, zone)
	v.mutate(`createTaxCategory(input: {name: "usual", isDefault: true}) { id }`)
	const named = `translations: [{languageCode: en, name: "first"}]`
	for i := range 3 {
		product := v.mutate(`createProduct(input: {translations: [{languageCode: en, name: "first", slug: "p%d", description: ""}]}) { id }`, i).Get("id").Raw
		group := v.mutate(`createProductOptionGroup(input: {code: "size%d", %s, options: [{code: "s", %[2]s}, {code: "l", %[2]s}]}) { id options { id } }`, i, named)
		v.mutate(`addOptionGroupToProduct(productId: %s, optionGroupId: %s) { id }`, product, group.Get("id").Raw)
		for _, option := range group.Get("options.#.id").Array() {
			v.mutate(`createProductVariants(input: [{productId: %s, sku: %s, optionIds: [%[2]s], price: 100, %s}]) { id }`, product, option.Raw, named)
		}
	}
}

// manualsFile is the last example of the page on GraphQL.
func (v *vendure) manualsFile() string {
	manual, err := os.ReadFile("../../../docs/graphql.md")
	v.must(err)
	blocks := regexp.MustCompile("(?s)```toml\n(.*?)```").FindAllStringSubmatch(string(manual), -1)
	return strings.Replace(blocks[len(blocks)-1][1], "https://shop.example.com", v.url, 1)
}

func TestVendure(t *testing.T) {
	w := newWorld(t, sandbox.Options{}, 0)
	v := startVendure(w)
	v.stock()
	delete(w.env, config.WebhookSecrets)
	w.env[config.APIToken] = "wrong"
	file := "--config=" + w.file("vendure.toml", v.manualsFile()+"[admin]\nlisten = '127.0.0.1:0'\n[schedule]\npoll = '@every 1s'\naudit = '@every 5s'")
	w.mentions(w.run(1, "check", file), "api.auth.login")

	w.env[config.APIToken] = vendurePassword
	const state = `select concat_ws(' ',
		(select (count(*), string_agg(nullif(_raw->>'firstName', 'first'), '+' order by id)) from mirror.customers),
		(select (count(*), string_agg(nullif(name, 'first'), '+' order by id)) from mirror.products),
		(select (count(*), sum(price)) from mirror.variants))`
	w.mentions(w.run(0, "check", file), "the filter goes by update time", "a missing id counts as deleted")
	w.run(0, "sync", file)
	w.expect("(130,) (3,) (6,600)", state)

	t.Log("edits by sync, and deletes by resync")
	v.mutate(`updateCustomer(input: {id: 1, firstName: "edited"}) { __typename }`)
	v.mutate(`updateProduct(input: {id: 1, translations: [{languageCode: en, name: "renamed"}]}) { id }`)
	w.run(0, "sync", file)
	w.expect("(130,edited) (3,renamed) (6,600)", state)
	v.mutate(`updateProductVariants(input: [{id: 1, price: 150}]) { id }`)
	v.mutate(`deleteCustomer(id: 7) { result }`)
	v.mutate(`deleteProductVariant(id: 4) { result }`)
	w.run(0, "resync", file)
	w.expect("(129,edited) (3,renamed) (5,550)", state)
	w.run(0, "verify", file)

	t.Log("a daemon whose session ends")
	daemon := w.command("run", file).spawn()
	v.mutate(`updateCustomer(input: {id: 2, firstName: "before"}) { __typename }`)
	w.await("(129,edited+before) (3,renamed) (5,550)", state)
	_, err := pgtest.Open(t, v.database).Exec("delete from session")
	w.must(err)
	w.mentions(v.post("{ customers { totalItems } }").Raw, "FORBIDDEN")
	v.logIn()
	v.mutate(`updateCustomer(input: {id: 3, firstName: "after"}) { __typename }`)
	v.mutate(`deleteProduct(id: 3) { result }`)
	w.await("(129,edited+before+after) (2,renamed) (3,350)", state)
	w.run(0, "verify", file)
	if said := daemon.stderr.String(); strings.Contains(said, "of{the}shop") {
		t.Errorf("the log has the password:\n%s", said)
	}
}
