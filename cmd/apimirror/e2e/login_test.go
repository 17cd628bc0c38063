package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/apimirror/apimirror/api/sandbox"
	"github.com/apimirror/apimirror/cmd/apimirror/internal/config"
	"github.com/apimirror/apimirror/schema/pgtest"
)

const plantedRefreshToken = "planted-refresh-token"

// useOAuth gives the world an OAuth server that takes the code "agreed". Its access tokens end at once.
func (w *world) useOAuth() {
	server := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		if r.FormValue("code") != "agreed" && r.FormValue("refresh_token") != plantedRefreshToken {
			rw.WriteHeader(http.StatusBadRequest)
			return
		}
		rw.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(rw, `{"access_token":%q,"refresh_token":%q,"expires_in":1}`, sandbox.Token, plantedRefreshToken)
	}))
	w.Cleanup(server.Close)
	w.settings["api.auth"] = table{"type": "oauth2", "client_id": "id", "token_url": server.URL, "authorize_url": server.URL + "/authorize"}
	w.env[config.OAuthClientSecret] = "client-secret"
	delete(w.env, config.APIToken)
}

var statePattern = regexp.MustCompile(`state=(\w+)`)

// beginLogin returns the address that the provider would send the browser to, and the command's stdin.
func (w *world) beginLogin(args ...string) (p *process, address string, stdin io.Writer) {
	free := pgtest.FreeAddress(w.TB)
	redirect := "http://" + free.String() + "/back"
	p = w.command(append([]string{"login", "--redirect", redirect}, args...)...)
	stdin, err := p.StdinPipe()
	w.must(err)
	p.spawn()
	w.until(true, func() any { return strings.Contains(p.stdout.String(), "paste") })
	w.mentions(p.stdout.String(), url.QueryEscape(redirect), "code_challenge_method=S256")
	return p, redirect + "?code=agreed&" + statePattern.FindString(p.stdout.String()), stdin
}

func (w *world) visit(address string) int {
	response, err := http.Get(address)
	w.must(err)
	w.must(response.Body.Close())
	return response.StatusCode
}

func TestLoginStoresATokenThatLaterCommandsUse(t *testing.T) {
	w := newWorld(t, sandbox.Options{}, 3)
	w.useOAuth()
	w.mentions(w.run(1, "sync"), "apimirror login")

	p, address, stdin := w.beginLogin()
	_, _ = fmt.Fprintln(stdin, address+"x")
	w.mentions(p.exits(1), "state")

	p, address, _ = w.beginLogin()
	w.same(400, w.visit(address+"x"))
	w.same(200, w.visit(address))
	said := p.exits(0) + w.run(0, "sync") + w.value("select string_agg(value, ' ') from mirror_internal.settings")
	w.same(false, strings.Contains(said, plantedRefreshToken) || strings.Contains(said, sandbox.Token))
	w.same("", w.drift())
}

func TestALoginIsItsOwnAccountsAndMustListItsRows(t *testing.T) {
	w := newWorld(t, sandbox.Options{}, 3)
	w.useOAuth()
	w.settings["accounts.concurrency"] = 8
	w.env[config.AccountsKey] = "the key of the accounts"
	w.run(0, "account", "add", "ana")
	w.run(0, "account", "add", "bo")
	logIn := func(want int, args ...string) string {
		p, address, stdin := w.beginLogin(append(args, "--account", "ana")...)
		_, _ = fmt.Fprintln(stdin, address)
		return p.exits(want)
	}
	logIn(0)
	w.mentions(w.run(1, "sync"), "1 account could not be read", "bo: no OAuth token")
	w.expect("ana 3", "select max(_account) || ' ' || count(*) from mirror.things")

	w.exec("update mirror.things set id = 'other' || id")
	w.mentions(logIn(2), "another account")
	logIn(0, "--accept-account")
}
