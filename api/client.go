package api

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-retryablehttp"
)

// Options configure a Client.
type Options struct {
	BaseURL     *url.URL
	Headers     map[string]string // sent with every request
	Concurrency int
	MaxRPS      float64
	Timeout     time.Duration
	RootCAs     *x509.CertPool // nil for the system's
	UserAgent   string
	Vault       Vault
}

// Client talks to one provider. A process has one, so that its limits are the process's.
type Client struct {
	Clock Clock

	options     Options
	credentials atomic.Pointer[Credentials]
	http        *retryablehttp.Client
	network     http.RoundTripper
	gate        *gate
	grants      sync.Map // an *oauth for each way of getting a token
	requests    atomic.Int64
	throttles   atomic.Int32 // 429s since any other answer
}

// maxThrottledWaits is how often a request waits out a 429, with no other getting through, before it gives up.
const maxThrottledWaits = 8

// NewClient makes no request.
func NewClient(options Options, credentials Credentials) *Client {
	network := http.DefaultTransport.(*http.Transport).Clone()
	network.MaxIdleConns, network.MaxIdleConnsPerHost = options.Concurrency, options.Concurrency
	network.MaxResponseHeaderBytes = 1 << 20
	network.TLSClientConfig = &tls.Config{RootCAs: options.RootCAs, MinVersion: tls.VersionTLS12}
	c := &Client{options: options, network: network, gate: newGate(options.Concurrency, options.MaxRPS)}
	c.SetCredentials(credentials)
	c.http = &retryablehttp.Client{
		HTTPClient: &http.Client{Transport: transport{c}, CheckRedirect: c.checkRedirect},
		// These retries only smooth over blips: the durable ones are the engine's.
		RetryMax:     2,
		CheckRetry:   c.shouldRetry,
		ErrorHandler: retryablehttp.PassthroughErrorHandler,
		Backoff: func(_, _ time.Duration, attempt int, _ *http.Response) time.Duration {
			return (25*time.Millisecond + rand.N(50*time.Millisecond)) << (2 * attempt)
		},
	}
	return c
}

// SetCredentials takes effect with the next request.
func (c *Client) SetCredentials(credentials Credentials) { c.credentials.Store(&credentials) }

// Concurrency is the most requests that are in flight at once.
func (c *Client) Concurrency() int { return c.options.Concurrency }

// Requests counts the requests sent so far.
func (c *Client) Requests() int64 { return c.requests.Load() }

// call is one request, and what its last attempt brought.
type call struct {
	auth       Auth
	method     string
	url        *url.URL
	header     http.Header
	body       []byte
	background bool
	pathKey    string // the setting that a 404 points to

	began     time.Time
	answer    string
	answered  http.Header
	throttled bool
	moved     bool // a permanent redirect led to the answer
}

type callKey struct{}

// do returns nil only for a 2xx answer that is whole, valid JSON.
func (c *Client) do(ctx context.Context, call *call) error {
	for waits := 0; ; waits++ {
		status, err := c.send(ctx, call)
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil:
			return c.explain(err)
		case call.throttled && waits >= maxThrottledWaits && c.throttles.Load() > maxThrottledWaits:
			return &Error{Kind: Throttled, Status: status, Key: "api.max_rps", Problem: "the API keeps refusing requests as too many"}
		case call.throttled:
			continue // the gate holds it back
		case status == http.StatusUnauthorized:
			return &Error{Kind: Rejected, Status: status, Key: call.auth.settings(), Problem: "the API rejected the credentials with 401"}
		case status/100 != 2:
			failure := &Error{Kind: Refused, Status: status, Problem: fmt.Sprintf("the API answered %d %s", status, http.StatusText(status))}
			if status == http.StatusForbidden {
				failure.Key = "the permissions of " + call.auth.settings()
			} else if IsGone(failure) {
				failure.Key = call.pathKey
			}
			return failure
		}
		if call.answer, err = CleanJSON(call.answer); err != nil {
			return malformed("", "the API's answer %v", err)
		}
		return nil
	}
}

func (c *Client) send(ctx context.Context, call *call) (status int, err error) {
	var body any
	if call.body != nil {
		body = call.body
	}
	request, err := retryablehttp.NewRequestWithContext(context.WithValue(ctx, callKey{}, call), call.method, call.url.String(), body)
	if err != nil {
		return 0, err
	}
	request.Header = call.header
	response, err := c.http.Do(request)
	if err != nil {
		return 0, err
	}
	return response.StatusCode, response.Body.Close()
}

func (c *Client) shouldRetry(ctx context.Context, response *http.Response, err error) (bool, error) {
	if err != nil {
		return ctx.Err() == nil && KindOf(err) == 0, nil
	}
	expired := response.StatusCode == http.StatusUnauthorized && ctx.Value(callKey{}).(*call).auth.Type == AuthOAuth2
	return expired || response.StatusCode >= 500 || response.StatusCode == http.StatusRequestTimeout, nil
}

func (c *Client) checkRedirect(request *http.Request, earlier []*http.Request) error {
	if !c.sameOrigin(request.URL) || len(earlier) > 5 {
		return malformed("api.base_url", "the API redirects to another origin, or in a circle")
	}
	return nil
}

func (c *Client) sameOrigin(u *url.URL) bool {
	host := func(u *url.URL) string {
		return strings.TrimSuffix(strings.ToLower(u.Host), map[string]string{"http": ":80", "https": ":443"}[u.Scheme])
	}
	return u.Scheme == c.options.BaseURL.Scheme && host(u) == host(c.options.BaseURL)
}

// explain words a transport error. Only the network's own are quoted: others hold the URL, or bytes of a broken answer.
func (c *Client) explain(err error) error {
	if failure, ok := errors.AsType[*Error](err); ok {
		return failure
	}
	text, key := "its answer is cut short, or is not HTTP", "api.base_url"
	if errors.Is(err, context.DeadlineExceeded) {
		text, key = "no whole answer within "+c.options.Timeout.String(), "api.base_url and api.timeout"
	} else if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		text, key = untrusted.Error(), "api.ca_file"
	} else if network, ok := errors.AsType[*net.OpError](err); ok {
		text = network.Error()
	}
	return &Error{Kind: Unreachable, Key: key, Problem: "cannot read from the API: " + text}
}

// resolve joins an escaped path to the base URL. url.JoinPath would clean an id such as "..".
func (c *Client) resolve(escapedPath string, fixed map[string]string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimSuffix(c.options.BaseURL.String(), "/") + escapedPath)
	if err != nil || !c.sameOrigin(u) {
		return nil, malformed("list.path and get.path", "the path does not make a URL")
	}
	query := url.Values{}
	for name, value := range fixed {
		query.Set(name, value)
	}
	u.RawQuery = query.Encode()
	return u, nil
}

func (c *Client) header(fixed map[string]string) http.Header {
	header := http.Header{"Accept": {"application/json"}, "User-Agent": {c.options.UserAgent}}
	for _, headers := range []map[string]string{c.options.Headers, fixed} {
		for name, value := range headers {
			header.Set(name, c.credentials.Load().Expand(value))
		}
	}
	return header
}
