package api

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

// Auth says how requests carry the credentials.
type Auth struct {
	Type     string   `toml:"type"`
	Name     string   `toml:"name"`
	Prefix   string   `toml:"prefix"`
	User     string   `toml:"user"`
	Token    string   `toml:"token"` // ${NAME}, in place of the usual secret
	TokenURL string   `toml:"token_url"`
	ClientID string   `toml:"client_id"`
	Scopes   []string `toml:"scopes"`
}

// The kinds of Auth.
const (
	AuthBearer = "bearer"
	AuthHeader = "header"
	AuthBasic  = "basic"
	AuthQuery  = "query"
	AuthOAuth2 = "oauth2"
	AuthNone   = "none"
)

// Credentials are the secrets that a client sends. They can be replaced while it runs.
type Credentials struct {
	Token, ClientSecret, RefreshToken string
	Named                             map[string]string // by their references, such as ${NAME}
}

// Reference matches ${NAME}, which stands for a secret.
var Reference = regexp.MustCompile(`\$\{(\w+)\}`)

// Expand replaces each reference with its secret.
func (c *Credentials) Expand(text string) string {
	return Reference.ReplaceAllStringFunc(text, func(reference string) string { return c.Named[reference] })
}

func (c *Credentials) token(auth Auth) string { return cmp.Or(c.Expand(auth.Token), c.Token) }

// Mistakes lists what is wrong with the description.
func (a Auth) Mistakes() []Mistake {
	return slices.Concat(
		OneOf("type", a.Type, AuthBearer, AuthHeader, AuthBasic, AuthQuery, AuthOAuth2, AuthNone),
		Unless(a.Name != "" || a.Type != AuthHeader && a.Type != AuthQuery, "name", "must name the header or parameter"),
		Unless(a.Token == Reference.FindString(a.Token), "token", "must be ${VARIABLE}, so that the secret stays out of the file"),
		Unless(a.Token == "" || a.Type != AuthOAuth2, "token", "has no use with oauth2"),
		Unless(a.TokenURL != "" || a.Type != AuthOAuth2, "token_url", "is required for oauth2"),
		Unless(a.ClientID != "" || a.Type != AuthOAuth2, "client_id", "is required for oauth2"))
}

// settings names what to fix when the provider refuses the credentials.
func (a Auth) settings() string {
	if a.Type == AuthOAuth2 {
		return "APIMIRROR_OAUTH_CLIENT_SECRET, APIMIRROR_OAUTH_REFRESH_TOKEN and api.auth"
	}
	return cmp.Or(strings.Trim(a.Token, "${}"), "APIMIRROR_API_TOKEN") + " and api.auth"
}

func (a Auth) sign(request *http.Request, token string) {
	switch {
	case token == "" || a.Type == AuthNone:
	case a.Type == AuthHeader:
		request.Header.Set(a.Name, a.Prefix+token)
	case a.Type == AuthQuery:
		query := request.URL.Query()
		query.Set(a.Name, token)
		request.URL.RawQuery = query.Encode()
	case a.Type == AuthBasic && a.User == "":
		request.SetBasicAuth(token, "")
	case a.Type == AuthBasic:
		request.SetBasicAuth(a.User, token)
	default:
		request.Header.Set("Authorization", "Bearer "+token)
	}
}
