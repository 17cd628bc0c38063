package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/apimirror/apimirror/schema"
	"github.com/apimirror/apimirror/sync/account"
	"github.com/apimirror/apimirror/sync/action"
	"github.com/apimirror/apimirror/sync/jobs"
	"github.com/apimirror/apimirror/sync/status"
	"github.com/apimirror/apimirror/sync/store"
)

func (a *app) retryCommand() *cobra.Command {
	return &cobra.Command{
		Use: "retry [RESOURCE...]", Short: "Queue failed records, lists and calls again",
		RunE: a.command(func(ctx context.Context, args []string) error {
			c, resources, err := a.loadFor(args)
			if err != nil {
				return err
			}
			db, err := a.existingDatabase(ctx, c)
			if errors.Is(err, schema.ErrOldFormat) {
				err = schema.Migrate(ctx, db)
			}
			if err != nil {
				return err
			}
			if a.account != "" {
				if err := (account.Store{DB: db}).CheckKnown(ctx, a.account); err != nil {
					return err
				}
			}
			if err := jobs.RetryFailing(ctx, db, resources); err != nil {
				return err
			}
			retried, err := store.Retry(ctx, db, resources, store.AccountScope(a.account))
			if err != nil {
				return err
			}
			calls, err := action.Retry(ctx, db, resources, store.AccountScope(a.account))
			if err == nil {
				fmt.Printf("Queued %s, %s and %s, for the daemon or the next sync.\n",
					status.Count(retried.Records, "record"), status.Count(retried.Lists, "list"), status.Count(calls, "call"))
			}
			return err
		}),
	}
}
