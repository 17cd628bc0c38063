package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/url"
	"path"

	"github.com/apimirror/apimirror/api"
	"github.com/apimirror/apimirror/api/probe"
	"github.com/apimirror/apimirror/cmd/apimirror/internal/config"
)

var (
	vagueEnd    = lazyRegexp(`(/records|/search|/list|/all|/index)?(\.json|/)?$`)
	secretParam = lazyRegexp(`(?i)^(access_?|api_?|auth_?|private_?)?(token|key|secret|password)$`)
)

// fromList works out one resource from the answers of its list, and checks it.
func (j *initJob) fromList(ctx context.Context, u *url.URL) error {
	if len(j.sets) > 0 || len(j.only) > 0 || j.baseURL != "" {
		return config.Error("--set, --only and --base-url go with a profile or a description, and this URL answers with neither")
	}
	auths, query, err := j.splitURL(u)
	if err != nil {
		return err
	}
	name := cmp.Or(j.name, listName(u.Path))
	request := api.Request{Path: cmp.Or(u.EscapedPath(), "/"), Query: query}
	if j.existing != nil {
		err = j.addList(ctx, u, name, request)
	} else {
		err = j.writeList(ctx, u, name, request, auths)
	}
	if err != nil {
		return err
	}
	return j.check(ctx, []string{name})
}

// listName is the last step of a path that says what the list holds.
func listName(listPath string) string {
	return sqlNameFor(path.Base(vagueEnd().ReplaceAllString(listPath, "")))
}

// splitURL separates what a pasted URL says about the token from the list's own parameters.
func (j *initJob) splitURL(u *url.URL) (auths []api.Auth, query map[string]string, err error) {
	auths = j.auths(usualAuths[:1])
	if u.User != nil {
		auths = []api.Auth{{Type: api.AuthBasic, User: u.User.Username()}}
	}
	query = map[string]string{}
	for name, values := range u.Query() {
		switch {
		case j.token != "" && values[0] == j.token:
			auths = []api.Auth{{Type: api.AuthQuery, Name: name}}
		case secretParam().MatchString(name):
			return nil, nil, config.Error(fmt.Sprintf("the parameter %s looks like a secret: put its value in %s too, so that it stays out of the file", name, config.APIToken))
		case !probe.IsPagingParam(name):
			query[name] = values[0]
		}
	}
	return auths, query, nil
}

func (j *initJob) writeList(ctx context.Context, u *url.URL, name string, request api.Request, auths []api.Auth) error {
	client, err := j.client(ctx, originOf(u))
	if err != nil {
		return err
	}
	draft := config.Draft{BaseURL: originOf(u).String(), CAFile: j.caFile, Name: name, Headers: j.headers}
	if draft.Dialect, err = probe.Infer(ctx, client, auths, request); err != nil {
		return adviseOnToken(fmt.Errorf("read the list: %w", err))
	}
	text, err := draft.Text()
	if err != nil {
		return err
	}
	delete(j.env, config.WebhookSecrets) // the file does not describe the webhooks yet
	delete(j.env, config.WebhookSecrets+"_FILE")
	return j.writeDraft(text, "Checking it:")
}

func (j *initJob) addList(ctx context.Context, u *url.URL, name string, request api.Request) (err error) {
	c := j.existing
	if c.Resources[name] != nil {
		return config.Error(fmt.Sprintf("the resource %s exists already in %s: give the new one a name with --name", name, c.Path))
	}
	if request.Path, err = j.pathInFile(u); err != nil {
		return err
	}
	for param, value := range c.API.List.Query { // which the resource will inherit
		request.Query[param] = cmp.Or(request.Query[param], value)
	}
	request.Headers = map[string]string{}
	maps.Copy(request.Headers, c.API.List.Headers)
	maps.Copy(request.Headers, j.headers)
	client, err := j.client(ctx, u)
	if err != nil {
		return err
	}
	dialect, err := probe.Infer(ctx, client, j.auths(nil), request)
	if err != nil {
		return fmt.Errorf("read the list: %w", err)
	}
	return j.addResources(c, []config.DraftResource{{Name: name, Dialect: dialect}}, "Checking it:")
}
