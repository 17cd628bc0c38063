package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/apimirror/apimirror/api/probe"
	"github.com/apimirror/apimirror/cmd/apimirror/internal/config"
	"github.com/apimirror/apimirror/cmd/apimirror/internal/output"
	"github.com/apimirror/apimirror/sync/status"
)

func (a *app) checkCommand() *cobra.Command {
	var printOnly bool
	var descriptionFile string
	command := &cobra.Command{
		Use: "check [RESOURCE...]", Short: "Try the configuration against the live API and database, with reads only",
		RunE: a.command(func(ctx context.Context, args []string) error {
			if printOnly {
				return a.printMerged(args)
			}
			if descriptionFile != "" {
				return a.checkDescribed(descriptionFile, args)
			}
			return a.check(ctx, args)
		}),
	}
	command.Flags().BoolVar(&printOnly, "print", false, "only print the file as it is read: over its profile, with the variables filled in")
	command.Flags().StringVar(&descriptionFile, "openapi", "", "hold the configuration against an OpenAPI `FILE` or a GraphQL schema, with no request")
	command.MarkFlagsMutuallyExclusive("print", "openapi")
	return command
}

func (a *app) printMerged(args []string) error {
	if len(args) > 0 {
		return config.Error("--print shows the whole file, so it takes no resource")
	}
	c, err := a.load()
	if err == nil {
		fmt.Print(c.Merged())
	}
	return err
}

func (a *app) check(ctx context.Context, args []string) error {
	m, resources, err := a.openFor(ctx, args)
	if err != nil {
		return err
	}
	var report checkReport
	m.Check(ctx, resources, m.secrets.Verifier != nil, report.add)
	if ctx.Err() != nil { // every try since then has failed, whatever the configuration
		return ctx.Err()
	}
	fmt.Print(report.text(resources))
	if report.count(probe.Fail) > 0 {
		return errFound
	}
	return nil
}

// checkReport holds findings back, so that the worst can come first.
type checkReport struct{ lines []checkLine }

type checkLine struct {
	finding  probe.Finding
	subjects []string
}

// add puts a note that several resources share on one line.
func (r *checkReport) add(subject string, finding probe.Finding) {
	i := slices.IndexFunc(r.lines, func(line checkLine) bool { return line.finding == finding })
	if i >= 0 && finding.Grade == probe.Note {
		r.lines[i].subjects = append(r.lines[i].subjects, subject)
		return
	}
	r.lines = append(r.lines, checkLine{finding: finding, subjects: []string{subject}})
}

func (r *checkReport) count(grade probe.Grade) (n int64) {
	for _, line := range r.lines {
		if line.finding.Grade == grade {
			n++
		}
	}
	return n
}

func (r *checkReport) text(resources []string) string {
	worstFirst := func(a, b checkLine) int { return cmp.Compare(b.finding.Grade, a.finding.Grade) }
	var text strings.Builder
	for _, line := range slices.SortedStableFunc(slices.Values(r.lines), worstFirst) {
		fmt.Fprintf(&text, "%-4s  %s: %s\n", line.finding.Grade, strings.Join(line.subjects, ", "), output.Printable(line.finding.Text))
	}
	return text.String() + r.summary(resources) + "\n"
}

func (r *checkReport) summary(resources []string) string {
	failures := r.count(probe.Fail)
	warnings := r.count(probe.Warning)
	resourceFailed := slices.ContainsFunc(r.lines, func(line checkLine) bool {
		return line.finding.Grade == probe.Fail && slices.Contains(resources, line.subjects[0])
	})
	switch {
	case resourceFailed:
		return status.Count(failures, "check") + " failed. Keys such as list.since go under [api] for all resources, or under [resources.NAME] for one."
	case failures > 0:
		return status.Count(failures, "check") + " failed."
	case r.count(probe.Skipped) > 0:
		return "No check failed, but some were left out."
	case warnings > 0:
		return "All checks passed, with " + status.Count(warnings, "warning") + "."
	default:
		return "All checks passed."
	}
}

// Check tries one account for all, since they share the configuration.
func (m mirror) Check(ctx context.Context, resources []string, webhooks bool, report func(subject string, finding probe.Finding)) {
	name, err := m.BecomeAccount(ctx)
	if err != nil {
		report("account", probe.Finding{Grade: probe.Fail, Text: err.Error()})
		return
	}
	if name != "" {
		report("account", probe.Findingf(probe.Note, "these checks use %s; --account names another", name))
	}
	m.Engine.Check(ctx, resources, webhooks || name != "", report)
}
