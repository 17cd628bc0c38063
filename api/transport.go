package api

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"time"
	"unsafe"
)

// MaxAnswerBytes limits an answer, after decompression.
const MaxAnswerBytes = 64 << 20

var errTooLarge = malformed("list.size", "the API's answer is larger than %d MiB", MaxAnswerBytes>>20)

// transport makes one attempt. It reads the body too, so that the gate, the timeout and the retries cover it.
type transport struct{ *Client }

func (t transport) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	call := ctx.Value(callKey{}).(*call)
	if err := t.gate.enter(ctx, call.background); err != nil {
		return nil, err
	}
	defer t.gate.leave()
	token, err := t.token(ctx, call.auth)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, t.options.Timeout)
	defer cancel()
	signed := request.Clone(ctx)
	call.auth.sign(signed, token)

	t.requests.Add(1)
	call.began = time.Now()
	response, err := t.network.RoundTrip(signed)
	if err != nil {
		return nil, err
	}
	body := response.Body
	defer func() { _ = body.Close() }() // what was read is what counts
	t.Clock.observe(response.Header.Get("Date"), call.began, time.Now())
	call.answered, call.throttled = response.Header, t.pace(response)
	call.moved = call.moved || response.StatusCode == http.StatusMovedPermanently || response.StatusCode == http.StatusPermanentRedirect
	if response.StatusCode == http.StatusUnauthorized && call.auth.Type == AuthOAuth2 {
		t.grant(call.auth).refuse(token)
	}
	if call.answer, err = readAnswer(body, response.ContentLength); err != nil {
		return nil, err
	}
	response.Body, response.ContentLength, response.Request = http.NoBody, 0, request
	return response, nil
}

func (t transport) token(ctx context.Context, auth Auth) (string, error) {
	credentials := t.credentials.Load()
	if auth.Type == AuthOAuth2 {
		return t.grant(auth).accessToken(ctx, credentials)
	}
	return credentials.token(auth), nil
}

// pace pauses all requests if the answer asks for it, and reports whether this one was refused as too many.
func (t transport) pace(response *http.Response) (throttled bool) {
	providerNow, _ := t.Clock.Range(time.Now())
	wait := askedPause(response.StatusCode, response.Header, providerNow)
	throttled = response.StatusCode == http.StatusTooManyRequests || response.StatusCode == http.StatusForbidden && wait > 0
	if !throttled {
		t.throttles.Store(0)
	} else if rounds := int(t.throttles.Add(1)) / t.options.Concurrency; wait == 0 {
		wait = min(500*time.Millisecond<<min(rounds, 7), time.Minute)
	}
	if wait > 0 {
		t.gate.pause(wait)
	}
	return throttled
}

func readAnswer(body io.Reader, length int64) (string, error) {
	if length > MaxAnswerBytes {
		return "", errTooLarge
	}
	buffer := bytes.NewBuffer(make([]byte, 0, max(length, 0)+bytes.MinRead))
	if _, err := buffer.ReadFrom(io.LimitReader(body, MaxAnswerBytes+1)); err != nil {
		return "", err
	}
	if buffer.Len() > MaxAnswerBytes {
		return "", errTooLarge
	}
	// Nothing else holds the buffer, so the page need not be copied.
	return unsafe.String(unsafe.SliceData(buffer.Bytes()), buffer.Len()), nil
}
