package transport

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/hashicorp/go-retryablehttp"

	"github.com/apimirror/apimirror/api"
)

// Call is one request, and what its last attempt brought.
type Call struct {
	Auth       api.Auth
	Method     string
	URL        *url.URL
	Header     http.Header
	Body       []byte
	Background bool
	Resource   string // what a budget books it under, or ""
	PathKey    string // the setting that a 404 or a web page points to
	// Judge, if set, finds a failure that an answer reports in its JSON body. One of the kind Throttled counts as a bare 429.
	Judge func(status int, answer string) error

	Began    time.Time // earlier than the request by the answer's age, if a cache served it
	Status   int
	Answer   string // valid JSON, or "" after a 204 or a 304
	Answered http.Header
	Moved    bool // a permanent redirect led to the answer

	sent       time.Time // when the last attempt passed the gate
	judged     error     // what Judge found in the last answer
	throttled  bool      // the last attempt was refused as one too many
	singledOut int       // how often it was refused again, though other requests got through in between
	refusedAt  time.Time
	token      string // what the last attempt was signed with
	renewals   int    // how often it was repeated with another token
}

type callKey struct{}

// maxSingledOut ends the repeats of a request that the API refuses whatever the pace.
const maxSingledOut = 20

// maxRenewals allows for a second token that ends before the request's turn comes.
const maxRenewals = 2

// Do returns nil only for a 2xx answer that is whole, valid JSON, and for a 204 or a 304. It repeats a request that is
// refused as one too many, so that the caller keeps its place in a list.
func (c *Client) Do(ctx context.Context, call *Call) error {
	defer c.noteRequest()
	err := c.repeat(ctx, call)
	if allowance := AllowanceOf(ctx); allowance != nil {
		allowance.noteOutcome(c, err)
	}
	return err
}

func (c *Client) repeat(ctx context.Context, call *Call) error {
	call.singledOut = 0
	call.renewals = 0
	call.refusedAt = time.Time{}
	for call.singledOut < maxSingledOut {
		err := c.try(ctx, call)
		if isHiddenServerError(call, err) { // it may pass, as a 500 may
			err = c.try(ctx, call)
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if c.gate.isRetired() { // an answer that comes late must not bring back rows that were erased
			return ErrRetired
		}
		if !call.throttled {
			c.health.noteOutcome(call.URL.Path, err)
			return err
		}
	}
	return &api.Error{Kind: api.Throttled, Status: call.Status, Problem: "the API keeps refusing this request as one too many, while it answers others"}
}

// serverWords are how an error's code says that the server is at fault, and not the request.
var serverWords = regexp.MustCompile(`(?i)internal|unavailable|server.?error|^50[0-4]$`)

func isHiddenServerError(call *Call, err error) bool {
	failure, ok := errors.AsType[*api.Error](err)
	return ok && call.Status == http.StatusOK && failure.Kind == api.Refused && serverWords.MatchString(failure.Code)
}

func (c *Client) noteRequest() {
	if c.options.OnRequest != nil {
		c.options.OnRequest()
	}
}

// try sends the request, with its quick retries, and says what the answer means.
func (c *Client) try(ctx context.Context, call *Call) error {
	if err := c.send(ctx, call); err != nil {
		return c.explain(err)
	}
	if call.throttled {
		return nil
	}
	err := call.outcome()
	if api.KindOf(err) == api.Throttled {
		c.throttle(call, refusal{})
		return nil
	}
	c.gate.served(call.sent)
	turnedDown := turnsDownToken(call.Auth, err)
	if turnedDown && call.renewals < maxRenewals && c.grant(call.Auth).refuse(call.token) {
		call.renewals++
		return c.try(ctx, call)
	}
	if call.renewals > 0 && !turnedDown {
		c.grant(call.Auth).renewalHelped()
	}
	return err
}

func (c *Client) send(ctx context.Context, call *Call) error {
	var body any // the library tells no body from a nil slice
	if call.Body != nil {
		body = call.Body
	}
	call.Status = 0
	call.throttled = false
	request, err := retryablehttp.NewRequestWithContext(context.WithValue(ctx, callKey{}, call), call.Method, call.URL.String(), body)
	if err != nil {
		return err
	}
	request.Header = call.Header
	response, err := c.http.Do(request)
	if err != nil {
		return err
	}
	call.Status = response.StatusCode
	return response.Body.Close()
}

func shouldRetry(ctx context.Context, response *http.Response, err error) (bool, error) {
	call := ctx.Value(callKey{}).(*Call)
	switch {
	case ctx.Err() != nil || call.throttled:
		return false, nil
	case err != nil:
		return api.KindOf(err) == 0, nil // the network's errors may pass, and ours do not
	default:
		return response.StatusCode >= 500 || response.StatusCode == http.StatusRequestTimeout, nil
	}
}

func (call *Call) outcome() (err error) {
	if call.Status == http.StatusNoContent || call.Status == http.StatusNotModified {
		call.Answer = ""
		return nil
	}
	if call.Status/100 != 2 {
		return call.statusError()
	}
	body := call.Answer
	if call.Answer, err = api.ValidJSON(body); err != nil {
		return api.Mismatch(call.keysToBlame(body), "the API's answer %v", err)
	}
	if call.Judge == nil {
		return nil
	}
	return call.Judge(call.Status, call.Answer)
}

// keysToBlame names the address for a body such as a web page. One that begins as JSON came from the right place, and is broken.
func (call *Call) keysToBlame(body string) string {
	start := strings.TrimLeft(body, "\uFEFF \t\r\n")
	beginsAsJSON := strings.HasPrefix(start, "{") || strings.HasPrefix(start, "[")
	if beginsAsJSON || call.PathKey == "" {
		return ""
	}
	return "api.base_url and " + call.PathKey
}

// statusError is the error for a status, with the code and the words that Judge found in the body.
func (call *Call) statusError() *api.Error {
	var failure api.Error
	words := ""
	if judged, ok := errors.AsType[*api.Error](call.judged); ok {
		failure = *judged
		words = ": " + judged.Problem
	}
	failure.Kind = api.Refused
	failure.Status = call.Status
	failure.Key = ""
	failure.Problem = fmt.Sprintf("the API answered %d %s", call.Status, http.StatusText(call.Status))
	switch call.Status {
	case http.StatusUnauthorized:
		failure.Kind = api.Rejected
		failure.Key = call.Auth.Settings()
		failure.Problem = "the API rejected the credentials with 401"
	case http.StatusForbidden:
		failure.Key = "the permissions of " + call.Auth.Settings()
	case http.StatusNotFound, http.StatusGone:
		failure.Key = call.PathKey
	}
	failure.Problem += words
	return &failure
}

// explain words a transport error. Only the network's own are quoted: others hold the URL, or bytes of a broken answer.
func (c *Client) explain(err error) *api.Error {
	if failure, ok := errors.AsType[*api.Error](err); ok {
		return failure
	}
	unreachable := func(cause, key string) *api.Error {
		return &api.Error{Kind: api.Unreachable, Key: key, Problem: "cannot read from the API: " + cause}
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return unreachable("no whole answer within "+c.options.Timeout.String(), "api.base_url and api.timeout")
	}
	if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return unreachable(untrusted.Error(), "api.ca_file")
	}
	if network, ok := errors.AsType[*net.OpError](err); ok {
		return unreachable(network.Error(), "api.base_url")
	}
	return unreachable("its answer is cut short, or is not HTTP", "api.base_url")
}
