package transport

import (
	"context"
	"errors"
	"math"
	"sync"

	"github.com/apimirror/apimirror/api"
)

// Allowance limits the requests of a piece of work that can be left undone, and notes those that a limit or a pause has
// kept from an answer. So the work can tell what it did not get to try from what it tried in vain.
type Allowance struct {
	client *Client
	spent  error // what a request gets when none is left

	mu       sync.Mutex
	left     int
	sent     int
	refusals int
	reason   error // of the last refusal
}

type allowanceKey struct{}

// WithAllowance has no limit until one is set. spent is the text of the error for a request beyond it.
func (c *Client) WithAllowance(ctx context.Context, spent string) (context.Context, *Allowance) {
	allowance := &Allowance{client: c, spent: &api.Error{Kind: api.Throttled, Problem: spent}, left: math.MaxInt}
	return context.WithValue(ctx, allowanceKey{}, allowance), allowance
}

// AllowanceOf is nil if the context has none.
func AllowanceOf(ctx context.Context) *Allowance {
	allowance, _ := ctx.Value(allowanceKey{}).(*Allowance)
	return allowance
}

// Set allows that many requests from now on.
func (a *Allowance) Set(requests int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.left = requests
}

// Left is how many more requests it allows.
func (a *Allowance) Left() int {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.left
}

// Sent counts the requests so far, with their retries.
func (a *Allowance) Sent() int {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.sent
}

// Watch runs some work. If any of its requests was held back, it returns why.
func (a *Allowance) Watch(work func()) error {
	before, _ := a.refused()
	work()
	if after, reason := a.refused(); after > before {
		return reason
	}
	return nil
}

func (a *Allowance) refused() (refusals int, reason error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.refusals, a.reason
}

// take counts a request, or says that none is left.
func (a *Allowance) take() error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.left <= 0 {
		return a.spent
	}
	a.left--
	a.sent++
	return nil
}

// giveBack is for a request that has to wait for the budget, and will be counted again.
func (a *Allowance) giveBack() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.left++
	a.sent--
}

// noteOutcome passes over the pauses of a Stranger, which hold nothing else up.
func (a *Allowance) noteOutcome(client *Client, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	isOwn := client == a.client || errors.Is(err, a.spent)
	if isOwn && api.KindOf(err) == api.Throttled {
		a.refusals++
		a.reason = err
	}
}
