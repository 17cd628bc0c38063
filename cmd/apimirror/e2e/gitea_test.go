//go:build gitea

package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/apimirror/apimirror/api/sandbox"
	"github.com/apimirror/apimirror/cmd/apimirror/internal/config"
	"github.com/apimirror/apimirror/schema/pgtest"
)

type gitea struct {
	*world
	url string
}

const giteaSettings = `I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = %d
ROOT_URL = %s
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
[webhook]
ALLOWED_HOST_LIST = loopback
`

func startGitea(w *world) gitea {
	free := pgtest.FreeAddress(w.TB)
	g, dir := gitea{w, "http://" + free.String()}, w.TempDir()
	settings := w.file("app.ini", fmt.Sprintf(giteaSettings, free.Port, g.url))
	command := func(args ...string) *exec.Cmd {
		c := exec.CommandContext(w.Context(), os.Getenv("GITEA"), append([]string{"--work-path", dir, "--config", settings}, args...)...)
		c.Env = []string{"HOME=" + dir, "PATH=" + filepath.Dir(c.Path) + ":/usr/bin:/bin"}
		return c
	}
	var (
		said []byte
		err  error
	)
	for _, args := range []string{"migrate", "admin user create --admin --username mirror --random-password --email m@example.com --must-change-password=false",
		"admin user generate-access-token --username mirror --scopes all --raw"} {
		if said, err = command(strings.Fields(args)...).CombinedOutput(); err != nil {
			w.Fatalf("gitea %s: %v\n%s", args, err, said)
		}
	}
	w.env[config.APIToken] = regexp.MustCompile(`[0-9a-f]{40}`).FindString(string(said))
	server := command("web")
	w.must(server.Start())
	w.Cleanup(func() { _ = server.Wait() })
	w.awaitPort(free)
	g.call("POST /user/repos", table{"name": "demo", "private": true})
	return g
}

// call takes a path within the repository, or within the API if it begins with a slash.
func (g gitea) call(request string, body table) gjson.Result {
	g.Helper()
	method, path, _ := strings.Cut(request, " ")
	if !strings.HasPrefix(path, "/") {
		path = "/repos/mirror/demo/" + path
	}
	text, _ := json.Marshal(body)
	r, _ := http.NewRequest(method, g.url+"/api/v1"+path, bytes.NewReader(text))
	r.Header = http.Header{"Authorization": {"token " + g.env[config.APIToken]}, "Content-Type": {"application/json"}}
	response, err := http.DefaultClient.Do(r)
	g.must(err)
	defer func() { _ = response.Body.Close() }()
	answer, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode/100 != 2 {
		g.Fatalf("%s: %s %s %v", request, response.Status, answer, err)
	}
	return gjson.ParseBytes(answer)
}

func TestGitea(t *testing.T) {
	w := newWorld(t, sandbox.Options{}, 0)
	g := startGitea(w)
	label := g.call("POST labels", table{"name": "bug", "color": "#ff0000"}).Get("id").Int()
	for i := range 160 {
		g.call("POST issues", table{"title": "first", "body": "a\x00b", "labels": []int64{label}})
		if i < 60 {
			g.call(fmt.Sprintf("POST issues/%d/comments", i+1), table{"body": "hello"})
		}
	}
	w.env[config.WebhookSecrets] = "hook-secret"
	with := func(schedule string) string {
		text := strings.Replace(w.example("gitea", g.url), "[webhook]", "[webhook]\nlisten = '127.0.0.1:0'", 1)
		return "--config=" + w.file("gitea.toml", text+"[admin]\nlisten = '127.0.0.1:0'\n[schedule]\n"+schedule)
	}
	const state = `select (count(*), string_agg(nullif(title, 'first'), ',' order by number), count(*) filter (where state = 'closed'),
		(select count(*) from mirror.comments)) from mirror.issues`
	plain := with("")
	w.run(0, "check", plain)
	w.run(0, "sync", plain)
	w.expect("(160,,0,60)", state)
	for _, title := range []string{"quick", "quicker"} {
		g.call("PATCH issues/1", table{"title": title})
		w.run(0, "sync", plain)
	}
	g.call("PATCH issues/2", table{"state": "closed"})
	w.run(0, "sync", plain)
	w.expect("(160,quicker,1,60)", state)
	g.call("DELETE issues/160", nil)
	w.run(0, "resync", plain)
	w.expect("(159,quicker,1,60)", state)
	w.run(0, "verify", plain)

	t.Log("by webhook, with polling off")
	p := w.command("run", with("poll = 'off'\naudit = 'off'")).spawn()
	hook := g.call("POST hooks", table{"type": "gitea", "active": true, "events": []string{"issues", "issue_comment", "pull_request"},
		"config": table{"content_type": "json", "url": p.ready().url, "secret": "hook-secret"}})
	g.call("PATCH issues/3", table{"title": "hooked"})
	g.call("DELETE issues/159", nil)
	g.call("DELETE issues/comments/"+w.value("select min(id) from mirror.comments"), nil)
	w.await(`(158,"quicker,hooked",1,59)`, state)
	w.await("0", "select comments from mirror.issues where number = 1")
	p.end(syscall.SIGTERM)
	g.call("DELETE hooks/"+hook.Get("id").Raw, nil)

	t.Log("by poll and audit, with webhooks off")
	w.command("run", with("poll = '@every 1s'\naudit = '@every 4s'")).spawn()
	g.call("PATCH issues/4", table{"title": "polled"})
	g.call("DELETE issues/10", nil)
	g.call(fmt.Sprint("PATCH labels/", label), table{"name": "defect"})
	w.await(`(157,"quicker,hooked,polled",1,58)`, state)
	w.await("157", "select count(*) from mirror.issues where labels->0->>'name' = 'defect'")
	w.run(0, "verify", plain)

	w.mentions(w.run(0, "init", "--config", filepath.Join(t.TempDir(), "x.toml"), g.url+"/api/v1/repos/mirror/demo/issues?state=all&type=issues"), "the filter goes by update time", "a GET returns")
}
