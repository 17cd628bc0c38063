package transport

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/apimirror/apimirror/api"
)

// attempt makes one attempt. It reads the body too, so that the gate, the timeout and the retries cover it.
type attempt struct{ *Client }

// errTurnedBack sends a request back to the gate.
var errTurnedBack = errors.New("the request has to wait after all")

func (a attempt) RoundTrip(request *http.Request) (*http.Response, error) {
	for {
		response, err := a.pass(request)
		if !errors.Is(err, errTurnedBack) && !errors.Is(err, errEvicted) {
			return response, err
		}
	}
}

// pass takes a request through the account's gate, the process's limit and the budget. In that order, one that waits for
// its own account holds no place of the process, and the budget is charged at the moment of sending.
func (a attempt) pass(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	call := ctx.Value(callKey{}).(*Call)
	lane := laneOf(ctx, call)
	if err := a.gate.enter(ctx, lane); err != nil {
		return nil, err
	}
	defer a.gate.leave()
	if limit := a.options.Limit; limit != nil {
		placed, leave, err := limit.enter(ctx, &a.tenant, lane)
		if err != nil {
			a.gate.arrive(lane)
			return nil, err
		}
		defer leave()
		ctx = placed
	}
	if allowance := AllowanceOf(ctx); allowance != nil {
		if err := allowance.take(); err != nil {
			a.gate.arrive(lane)
			return nil, err
		}
	}
	paid, err := a.charge(ctx, call.Resource, lane)
	stopped := a.gate.arrive(lane)
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case err != nil:
		return nil, &api.Error{Kind: api.Unreachable, Problem: "cannot count a request against api.budget: " + err.Error()}
	case stopped || !paid:
		if allowance := AllowanceOf(ctx); allowance != nil && !paid {
			allowance.giveBack()
		}
		return nil, errTurnedBack
	}
	return a.sendNow(ctx, request, call)
}

func (a attempt) sendNow(ctx context.Context, request *http.Request, call *Call) (*http.Response, error) {
	call.sent = time.Now()
	a.health.beginWait()
	a.noteRequest()
	token, err := a.token(ctx, call.Auth)
	var response *http.Response
	if err == nil {
		response, err = a.exchange(ctx, request, call, token)
	}
	if tooMany, ok := errors.AsType[refusal](err); ok { // by the server that gives tokens
		a.health.endWait(call.sent, nil)
		a.throttle(call, tooMany)
		return nil, err
	}
	switch {
	case ctx.Err() != nil:
		a.health.abandonWait()
		return nil, context.Cause(ctx)
	case err != nil:
		a.health.endWait(call.sent, a.explain(err))
		return nil, err
	}
	a.health.endWait(call.sent, nil)

	status := response.StatusCode
	call.Moved = call.Moved || status == http.StatusMovedPermanently || status == http.StatusPermanentRedirect
	call.token = token
	call.judged = judgeFailure(call, status)
	a.heed(call, status) // before the gate lets the next request in
	return response, nil
}

func (a attempt) token(ctx context.Context, auth api.Auth) (string, error) {
	if a.onlyToken != "" {
		return a.onlyToken, nil
	}
	credentials := a.credentials.Load()
	if auth.Renews() {
		return a.grant(auth).accessToken(ctx, credentials)
	}
	return credentials.token(auth), nil
}

// exchange puts the answer into the call. The response that it returns has no body left.
func (a attempt) exchange(ctx context.Context, request *http.Request, call *Call, token string) (*http.Response, error) {
	ctx, cancel := context.WithTimeout(ctx, a.options.Timeout)
	defer cancel()
	signed := request.Clone(ctx)
	a.sign(call.Auth, signed, token)

	a.options.Requests.Add(1)
	call.Began = time.Now()
	response, err := a.options.Network.RoundTrip(signed)
	if err != nil {
		return nil, err
	}
	body := response.Body
	defer func() { _ = body.Close() }() // what was read is what counts
	a.Clock.observe(request.URL.RequestURI(), response.Header, call.Began, time.Now())
	call.Began = call.Began.Add(-cacheAge(response.Header))
	call.Answered = response.Header
	if call.Answer, err = readAnswer(response); err != nil {
		return nil, err
	}
	response.Body = http.NoBody
	response.ContentLength = 0
	response.Request = request // the one without the credentials
	return response, nil
}

// judgeFailure shows Judge an error status that has a JSON body.
func judgeFailure(call *Call, status int) error {
	if call.Judge == nil || status < http.StatusBadRequest {
		return nil
	}
	if answer, err := api.ValidJSON(call.Answer); err == nil {
		return call.Judge(status, answer)
	}
	return nil
}
