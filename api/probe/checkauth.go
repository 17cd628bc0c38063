package probe

import (
	"context"
	"slices"
	"time"

	"github.com/apimirror/apimirror/api"
	"github.com/apimirror/apimirror/api/read"
)

func (c *checker) checkWrongToken(ctx context.Context) {
	r := c.resource
	if r.Parent == nil && ignoresToken(ctx, r, c.base) {
		c.say(Note, "the list is the same with no token and with a wrong one, so this may be only its public part (check %s)", r.Dialect.Auth.Settings())
	}
}

// ignoresToken reports whether the list answers alike with the token, with none, and with a wrong one.
func ignoresToken(ctx context.Context, r *read.Resource, base api.Query) bool {
	auth := r.Dialect.Auth
	if auth.Type == api.AuthNone || auth.Renews() || !r.Client.HasToken(auth) {
		return false
	}
	wrong := auth
	wrong.Token = "not-the-token"
	// A client of its own, and little patience: strangers are often told to wait for long.
	stranger := r.Client.Stranger()
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	fetchWith := func(auth api.Auth) (read.Answer, error) {
		lister := read.NewLister(stranger, auth, r.Lister.List, "list", r.Dialect.Record.ID, nil)
		return lister.Fetch(ctx, base, read.Position{Size: r.Lister.Size})
	}
	total := func(answer read.Answer) int64 { return answer.Find(guessTotal(answer, r.Lister.Items)).Int() }

	own, err := fetchWith(auth)
	if err != nil {
		return false
	}
	for _, other := range []api.Auth{{Type: api.AuthNone}, wrong} {
		answer, err := fetchWith(other)
		if err != nil || total(answer) != total(own) || !slices.Equal(answer.Items, own.Items) {
			return false
		}
	}
	return true
}
