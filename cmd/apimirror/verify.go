package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/apimirror/apimirror/cmd/apimirror/internal/output"
	"github.com/apimirror/apimirror/sync/store"
)

func (a *app) verifyCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use: "verify [RESOURCE...]", Short: "Compare the mirror with the provider, and change nothing",
		RunE: a.command(func(ctx context.Context, args []string) error {
			m, resources, err := a.openFor(ctx, args)
			if err != nil {
				return err
			}
			if asJSON {
				return a.verify(ctx, m, resources, "", &jsonReport{})
			}
			return a.verify(ctx, m, resources, "", &textReport{})
		}),
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON, with every difference")
	return command
}

// tally is one resource's result.
type tally struct {
	Resource string `json:"resource"`
	Compared int64  `json:"compared"`
	Missing  int64  `json:"missing"`
	Extra    int64  `json:"extra"`
	Stale    int64  `json:"stale"`
	Altered  int64  `json:"altered"`
}

func (t tally) differences() int64 { return t.Missing + t.Extra + t.Stale + t.Altered }

// report prints differences as they come, so that memory does not grow with them.
type report interface {
	difference(soFar tally, d store.Difference)
	end(tallies []tally, drift bool, failure error) error
}

func (a *app) verify(ctx context.Context, m mirror, resources []string, key string, out report) error {
	if err := m.Attach(ctx); err != nil {
		return err
	}
	var (
		tallies  []tally
		failures []error
		drift    bool
	)
	for _, name := range resources {
		t, stop := tally{Resource: name}, a.progress(m, []string{name})
		compared, err := m.Verify(ctx, name, key, func(d store.Difference) {
			stop()
			*map[string]*int64{store.Missing: &t.Missing, store.Extra: &t.Extra, store.Stale: &t.Stale, store.Altered: &t.Altered}[d.Kind]++
			out.difference(t, d)
		})
		stop()
		if t.Compared = compared; err == nil {
			tallies = append(tallies, t)
		}
		failures, drift = append(failures, err), drift || t.differences() > 0
	}
	failure := errors.Join(failures...)
	if err := out.end(tallies, drift, failure); failure == nil {
		return err
	}
	return failure
}

// maxNamed is how many records of a resource the text names.
const maxNamed = 100

type textReport struct{}

func (*textReport) difference(soFar tally, d store.Difference) {
	switch n := soFar.differences(); {
	case n <= maxNamed && len(d.Fields) > 0:
		fmt.Println(output.Printable(fmt.Sprintf("%s %s: %s in %s", soFar.Resource, d.Key, d.Kind, strings.Join(d.Fields, ", "))))
	case n <= maxNamed:
		fmt.Println(output.Printable(fmt.Sprintf("%s %s: %s", soFar.Resource, d.Key, d.Kind)))
	case n == maxNamed+1:
		fmt.Printf("%s has more; `apimirror verify --json` names them all\n", soFar.Resource)
	}
}

func (*textReport) end(tallies []tally, drift bool, failure error) error {
	rows := [][]any{{"resource", "compared", "missing", "extra", "stale", "altered"}}
	for _, t := range tallies {
		rows = append(rows, []any{t.Resource, t.Compared, t.Missing, t.Extra, t.Stale, t.Altered})
	}
	fmt.Print(output.Grid(rows))
	if drift {
		fmt.Println("The mirror differs from the provider. To repair it: apimirror resync, which names the flag for anything that it holds back")
		return errFound
	}
	if failure == nil {
		fmt.Println("The mirror equals the provider.")
	}
	return nil
}

// dryRunReport speaks in resync's terms. Differences are its expected result, not a failure.
type dryRunReport struct{ textReport }

func (*dryRunReport) end(tallies []tally, _ bool, _ error) error {
	rows := [][]any{{"resource", "read", "would add", "would change", "would remove"}}
	for _, t := range tallies {
		rows = append(rows, []any{t.Resource, t.Compared, t.Missing, t.Stale + t.Altered, t.Extra})
	}
	fmt.Print(output.Grid(rows))
	fmt.Println("Nothing was changed. A real run holds back older versions and mass deletes.")
	return nil
}

type jsonReport struct{ opened bool }

func (r *jsonReport) difference(soFar tally, d store.Difference) {
	text, _ := json.Marshal(struct { // strings always encode
		Resource string `json:"resource"`
		store.Difference
	}{soFar.Resource, d})
	separator := ","
	if !r.opened {
		separator, r.opened = `{"differences":[`, true
	}
	fmt.Printf("%s\n%s", separator, text)
}

func (r *jsonReport) end(tallies []tally, drift bool, failure error) error {
	if !r.opened {
		fmt.Print(`{"differences":[`)
	}
	text, err := json.Marshal(append([]tally{}, tallies...))
	fmt.Printf("\n],\"resources\":%s,\"equal\":%t}\n", text, !drift && failure == nil)
	if drift {
		return errFound
	}
	return err
}
