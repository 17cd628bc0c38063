package sync

import (
	"cmp"
	"context"
	"time"

	"github.com/apimirror/apimirror/api/transport"
	"github.com/apimirror/apimirror/schema"
	"github.com/apimirror/apimirror/sync/define"
)

// accountPatience bounds the check of new credentials, for which a start or a reload waits. After that the first write does it.
const accountPatience = 10 * time.Second

func (e *Engine) file() define.File {
	c := e.config
	file := define.File{
		BaseURL:    cmp.Or(c.Address, c.API.BaseURL.String()),
		MovedFrom:  c.MovedFrom,
		ReaderRole: c.ReaderRole,
		NewHashKey: c.NewHashKey,
		Feed:       e.Feed != nil,
	}
	for i, r := range c.Resources {
		file.Resources = append(file.Resources, define.Resource{Spec: r.Spec, Reader: e.Resources[i], RenamedFrom: r.RenamedFrom, StaleAfter: e.staleAfter(r)})
	}
	for _, a := range c.Actions {
		file.Actions = append(file.Actions, a.Action)
	}
	return file
}

// Prepare migrates the database and makes it follow the configuration. A schema.SetupError will not pass by itself.
func (e *Engine) Prepare(ctx context.Context) error {
	if err := schema.Migrate(ctx, e.Store.DB); err != nil {
		return err
	}
	if err := e.Definer.Refusal(ctx); err != nil { // before the credentials go anywhere
		return err
	}
	if err := e.Store.Restore(ctx); err != nil {
		return err
	}
	if err := e.checkAccount(ctx); err != nil {
		return err
	}
	if err := e.Definer.Start(ctx); err != nil {
		return err
	}
	e.changed.take() // all are started here
	return e.Store.StartStreams(ctx, e.Store.AccountNames(), e.Feed != nil)
}

// Apply carries out a plan that an operator has agreed to.
func (e *Engine) Apply(ctx context.Context, plan define.Plan, drop bool) error {
	if err := e.Store.Restore(ctx); err != nil {
		return err
	}
	if err := e.checkAccount(ctx); err != nil {
		return err
	}
	if err := e.Inbox.Unspool(ctx); err != nil { // its keys may be about to change
		return err
	}
	return e.Definer.Apply(ctx, plan, drop)
}

// Attach checks, without writing, that the database holds this configuration's mirror.
func (e *Engine) Attach(ctx context.Context) error {
	if err := schema.Ready(ctx, e.Store.DB); err != nil {
		return err
	}
	if err := e.loadAccounts(ctx); err != nil {
		return err
	}
	return e.Definer.Check(ctx)
}

func (e *Engine) checkAccount(ctx context.Context) error {
	if err := e.loadAccounts(ctx); err != nil {
		return err
	}
	if e.config.AcceptAccount && e.Accounts != nil {
		return e.Accounts.Store().SetProven(ctx, e.config.Only)
	}
	if e.config.AcceptAccount {
		return e.account.Accept(ctx)
	}
	ctx, cancel := context.WithTimeout(ctx, accountPatience)
	defer cancel()
	return e.account.Check(ctx)
}

// SetCredentials takes effect with the next request. Those of another account are refused, and the old ones stay.
func (e *Engine) SetCredentials(credentials transport.Credentials) error {
	ctx, cancel := context.WithTimeout(context.Background(), accountPatience)
	defer cancel()
	return e.account.Switch(ctx, credentials)
}
