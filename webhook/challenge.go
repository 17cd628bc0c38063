package webhook

import (
	"net/http"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/valyala/fasthttp"
)

// answerChallenge reports whether the request was a handshake. Some come before any secret is shared, so only the body
// has to be signed to count.
func answerChallenge(c *fasthttp.RequestCtx, header http.Header, challenge, signedBody string) bool {
	switch place, name, _ := strings.Cut(challenge, ":"); place {
	case "query":
		return echo(c, string(c.QueryArgs().Peek(name)))
	case "body":
		return echo(c, gjson.Get(signedBody, name).String())
	case "header":
		if value := header.Get(name); harmless.MatchString(value) {
			c.Response.Header.Set(name, value)
			answer(c, http.StatusOK, "ok")
			return true
		}
	}
	return false
}

// harmless admits tokens and sentences, but no markup.
var harmless = regexp.MustCompile(`^[\w .,:=+/~-]{1,512}$`)

func echo(c *fasthttp.RequestCtx, value string) bool {
	if !harmless.MatchString(value) {
		return false
	}
	c.Response.Header.Set("X-Content-Type-Options", "nosniff")
	answer(c, http.StatusOK, value)
	return true
}
