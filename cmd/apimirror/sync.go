package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/apimirror/apimirror/cmd/apimirror/internal/output"
	engine "github.com/apimirror/apimirror/sync"
	"github.com/apimirror/apimirror/sync/status"
)

func (a *app) syncCommand() *cobra.Command {
	return &cobra.Command{
		Use: "sync", Short: "Do one round, then exit: first load, feed, poll and the records that are due", Args: cobra.NoArgs,
		RunE: a.command(func(ctx context.Context, _ []string) error {
			m, resources, err := a.openFor(ctx, nil)
			if err != nil {
				return err
			}
			stop := a.progress(m, resources)
			reports, err := m.Sync(ctx)
			stop()
			return printReports(reports, err)
		}),
	}
}

// printReports shows what was done, also after an error, and names the way out of whatever is left.
func printReports(reports []engine.Report, err error) error {
	if len(reports) == 0 {
		return err
	}
	rows := [][]any{{"resource", "read", "added", "changed", "removed", "held", "failed"}}
	for _, r := range reports {
		rows = append(rows, []any{r.Resource, r.Read, r.Added, r.Changed, r.Removed, r.HeldDeletes + r.HeldOlder, r.Failed})
	}
	fmt.Print(output.Grid(rows))
	for _, r := range reports {
		if r.Hidden > 0 {
			fmt.Printf("Kept %s of %s that its new path or filter hides. To remove them: apimirror apply\n", status.Count(r.Hidden, "row"), r.Resource)
		}
		if vanished := r.HeldDeletes - r.Hidden; vanished > 0 {
			fmt.Printf("Held %s, as too many to believe. To release them: apimirror resync %s --accept-deletes\n", status.Count(vanished, "delete"), r.Resource)
		}
		if r.HeldOlder > 0 {
			fmt.Printf("Held %s. If the provider restored a backup: apimirror resync %s --accept-older\n", status.Count(r.HeldOlder, "older version"), r.Resource)
		}
		if r.Failed > 0 {
			failed := status.RecordsAndLists(r.Failed-r.FailedLists, r.FailedLists)
			fmt.Printf("%s of %s failed. For the causes: apimirror status\n", failed, r.Resource)
		}
		if err == nil && !r.Clean() {
			err = errFound
		}
	}
	return err
}
