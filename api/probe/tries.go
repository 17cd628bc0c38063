package probe

import (
	"context"
	"strings"

	"github.com/apimirror/apimirror/api/transport"
)

const (
	// ampleRequests is about what all tries of a long list take. With fewer allowed, each is made smaller.
	ampleRequests = 150
	frugalPages   = 2
	frugalGets    = 2
)

// LeftOut names some tries that were not made, and why.
func LeftOut(reason error, tries ...string) Finding {
	return Findingf(Skipped, "did not try %s: %v", strings.Join(tries, ", "), reason)
}

// heldBack runs some work, and says why if a pause or the allowance has stopped one of its requests.
func heldBack(ctx context.Context, work func()) error {
	if allowance := transport.AllowanceOf(ctx); allowance != nil {
		return allowance.Watch(work)
	}
	work()
	return nil
}

func mustBeFrugal(ctx context.Context) bool {
	allowance := transport.AllowanceOf(ctx)
	return allowance != nil && allowance.Left() < ampleRequests
}

// try drops the findings of a check that was held back, since it would blame a key for the answers that it did not get.
func (c *checker) try(ctx context.Context, name string, check func(context.Context)) {
	known := len(c.findings)
	if reason := heldBack(ctx, func() { check(ctx) }); reason != nil {
		c.findings = c.findings[:known]
		c.leftOut = append(c.leftOut, name)
		c.stoppedBy = reason
	}
}

// pages is how much of a list is read for the sample.
func (c *checker) pages() int {
	if c.frugal {
		return frugalPages
	}
	return samplePages
}
