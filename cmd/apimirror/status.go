package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/apimirror/apimirror/cmd/apimirror/internal/output"
	"github.com/apimirror/apimirror/schema"
	"github.com/apimirror/apimirror/sync/status"
)

func (a *app) statusCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use: "status", Short: "Show freshness, backlog and problems; exit 1 if an operator is needed", Args: cobra.NoArgs,
		RunE: a.command(func(ctx context.Context, _ []string) error {
			c, err := a.loadOrDefaults()
			if err != nil {
				return err
			}
			db, err := a.existingDatabase(ctx, c)
			if err != nil {
				return err
			}
			if err := schema.CheckComplete(ctx, db); err != nil {
				return err
			}
			s, err := status.Query{Account: a.account, Limit: status.ShownAccounts}.Read(ctx, db)
			if err != nil {
				return err
			}
			if asJSON {
				err = printJSON(s)
			} else {
				printStatus(s)
			}
			if err == nil && len(s.Problems) > 0 {
				return errFound
			}
			return err
		}),
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return command
}

func printAccounts(s *status.Status) {
	rows := [][]any{{"account", "rows", "fresh as of", "backlog", "failed", "held", "error"}}
	for _, a := range s.Accounts.Listed {
		rows = append(rows, []any{a.Name, a.Rows, s.Ago(a.FreshAsOf), a.Dirty, a.Failed, a.Held, a.Error})
	}
	fmt.Print(output.Grid(rows))
	if more := s.Accounts.Unlisted(); more > 0 {
		fmt.Printf("And %d more: see `apimirror account list`.\n", more)
	}
	fmt.Println(s.Accounts.Summary())
}

func printResources(s *status.Status) {
	header := []any{"resource", "rows", "fresh as of", "backlog", "failed", "held", "full read"}
	if s.Spent != nil {
		header = append(header, "requests")
	}
	rows := [][]any{header}
	for _, r := range s.Resources {
		row := []any{r.Name, r.Rows, s.Ago(r.FreshAsOf), r.Dirty, r.Failed, r.Held, s.Sweep(r)}
		if s.Spent != nil {
			row = append(row, s.Spent.Of(r.Name))
		}
		rows = append(rows, row)
	}
	fmt.Print(output.Grid(rows))
}

func printStatus(s *status.Status) {
	printResources(s)
	if s.Accounts != nil {
		fmt.Println()
		printAccounts(s)
	}
	if len(s.Actions) > 0 {
		rows := [][]any{{"action", "resource", "pending", "failed"}}
		for _, action := range s.Actions {
			rows = append(rows, []any{action.Name, action.Resource, action.Pending, action.Failed})
		}
		fmt.Print("\n", output.Grid(rows))
	}
	if len(s.Failures) > 0 {
		rows := [][]any{{"resource", "id", "attempts", "latest errors"}}
		for _, f := range s.Failures {
			rows = append(rows, []any{f.Resource, f.Subject(), int64(f.Attempts), f.Error})
		}
		fmt.Print("\n", output.Grid(rows))
	}
	if s.MoreFailures > 0 {
		fmt.Println(output.Printable(s.WhereTheRestAre()))
	}
	fmt.Printf("\nDaemons running: %d\n", s.Daemons)
	if s.Spent != nil {
		fmt.Println(s.Spending())
	}
	for _, p := range status.Merge(s.Problems) {
		fmt.Printf("Problem: %s\n    Fix: %s\n", output.Printable(p.Text), output.Lines(p.Fix))
	}
	for _, p := range status.Merge(s.Notices) {
		fmt.Printf("Notice: %s\n        %s\n", output.Printable(p.Text), output.Lines(p.Fix))
	}
}
