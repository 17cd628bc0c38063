package probe_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/apimirror/apimirror/api"
	"github.com/apimirror/apimirror/api/probe"
	"github.com/apimirror/apimirror/api/sandbox"
	"github.com/apimirror/apimirror/api/sandbox/apitest"
	"github.com/apimirror/apimirror/api/transport"
)

// stubs lists items that have only an id and a link, in which HOST and ID are filled in. Any path under /ticket is a GET.
func stubs(link string) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/rest/tickets", func(w http.ResponseWriter, r *http.Request) {
		var items []string
		for _, id := range []string{"1", "2", "3"} {
			items = append(items, strings.NewReplacer("HOST", r.Host, "ID", id).Replace(`{"id":"ID",`+link+`}`))
		}
		_, _ = fmt.Fprintf(w, `{"items":[%s]}`, strings.Join(items, ","))
	})
	mux.HandleFunc("/rest/ticket/", func(w http.ResponseWriter, r *http.Request) {
		id := strings.TrimSuffix(r.URL.Path, ".json")
		_, _ = fmt.Fprintf(w, `{"id":%s,"subject":"Help"}`, id[len(id)-1:])
	})
	return mux
}

func TestInitTakesAnItemsOwnURLForItsGet(t *testing.T) {
	underRest := func(options *transport.Options, _ *transport.Credentials) {
		options.BaseURL = options.BaseURL.ResolveReference(&url.URL{Path: "/rest"})
	}
	for link, want := range map[string]string{
		`"_url":"http://HOST/rest/ticket/ID"`:                 "/ticket/{id}",
		`"links":{"self":"/rest/ticket/ID.json?view=1"}`:      "/ticket/{id}.json",
		`"links":[{"rel":"self","href":"ticket/1/ID"}]`:       "/ticket/1/{id}",
		`"url":"/rest/ticket/${HOME}/ID"`:                     "/ticket/$%7BHOME%7D/{id}",
		`"url":"http://127.0.0.1:1/rest/ticket/ID"`:           "",
		`"url":"/ticket/ID"`:                                  "",
		`"url":"/rest/ticket/xID"`:                            "",
		`"url":"/rest/missing/ID"`:                            "",
		`"url":"/rest/ticket/` + sandbox.Token + `/ID"`:       "",
		`"parent":{"id":"ID","_url":"/rest/ticket/other/ID"}`: "",
	} {
		client := apitest.Connect(t, stubs(link), underRest)
		guess, err := probe.Infer(t.Context(), client, []api.Auth{{Type: api.AuthNone}}, api.Request{Path: "/tickets"})
		if err != nil || guess.Get.Path != want || guess.List.Thin != (want != "") {
			t.Errorf("%s: get.path is %q, want %q; thin is %t; %v", link, guess.Get.Path, want, guess.List.Thin, err)
		}
	}
}
