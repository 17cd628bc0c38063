package e2e

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/apimirror/apimirror/api/sandbox"
	"github.com/apimirror/apimirror/cmd/apimirror/internal/config"
	"github.com/apimirror/apimirror/schema/pgtest"
)

func (w *world) read(path string) string {
	w.Helper()
	text, err := os.ReadFile(path)
	w.must(err)
	return string(text)
}

const root = "../../../"

func TestSQLFormatsAreExactAndHarmless(t *testing.T) {
	w := newWorld(t, sandbox.Options{}, 1)
	w.sync()
	const query = `select E'=1+1\x1b[2J' as a, -0.10000000000000000001 as n, '東京' as a, '{"x": 1}'::jsonb as j, null::date as d, date '2026-03-01' as day
		union all select 'b', 12, 'abc', null, null, null;`
	w.mentions(w.run(0, "sql", query),
		"\n=1+1\\x1b[2J  -0.10000000000000000001  東京  {\"x\": 1}     2026-03-01",
		"\nb                                 12  abc   ", "(2 rows)")
	w.same("a,n,a,j,d,day\n'=1+1\x1b[2J,-0.10000000000000000001,東京,\"{\"\"x\"\": 1}\",,2026-03-01\nb,12,abc,,,\n", w.run(0, "sql", "--format", "csv", query))
	w.mentions(w.run(0, "sql", "--format", "json", query), `{"a":"=1+1\u001b[2J","n":-0.10000000000000000001,"a_2":"東京","j":{"x": 1},"d":null,"day":"2026-03-01"},`)
	w.same("[\n]\n", w.run(0, "sql", "--format", "json", "select 1 where false"))

	piped := w.command("sql", "--format", "csv")
	piped.Stdin = strings.NewReader("\uFEFFselect n\r\nfrom things;\r\n")
	w.same("n\n0\n", piped.spawn().exits(0))
	for _, write := range []string{"delete from things", "commit; delete from mirror.things"} {
		w.mentions(w.run(1, "sql", write), "--write")
	}
	w.expect("1", "select count(*) from mirror.things")
	w.mentions(w.run(0, "sql", "--write", "create table public.x (n int); insert into x values (41); select n + 1 from x"), "42")
	w.run(2, "sql", "--format", "xml", "select 1")
	w.run(2, "sing")
}

func TestInitWritesAWorkingFileAndOverwritesNothing(t *testing.T) {
	w := newWorld(t, sandbox.Options{Cap: 20}, 50)
	path := filepath.Join(t.TempDir(), "new.toml")
	w.mentions(w.run(0, "init", "--config", path, w.settings["api.base_url"].(string)+"/public/v1/things?limit=3"), "All checks passed")
	w.expect("0", "select count(*) from pg_namespace where nspname like 'mirror%'")
	w.run(0, "sync", "--config", path)
	w.same("", w.drift())
	w.mentions(w.run(2, "init", "--config", path, "--profile", "gitea"), "exists")
}

// useEmbedded makes the binary run its own database, in a folder whose path is too long for a socket.
func (w *world) useEmbedded() {
	delete(w.env, config.DatabaseURL)
	w.env[config.StateDir] = filepath.Join(w.TempDir(), strings.Repeat("long", 25))
}

func TestTheEmbeddedDatabaseOutlivesKillsAndIsShared(t *testing.T) {
	w := newWorld(t, sandbox.Options{}, 30)
	w.useEmbedded()
	for _, lifetime := range []time.Duration{150, 900} { // during its first start
		p := w.command("sync").spawn()
		time.Sleep(lifetime * time.Millisecond)
		p.end(syscall.SIGKILL)
	}
	count := func() any { return w.run(0, "sql", "--format", "csv", "select count(*) from things") }
	w.run(0, "sync")
	w.same("count\n30\n", count())

	first := w.command("run").spawn()
	first.ready()
	second := w.command("run").spawn()
	second.ready()
	w.same("count\n30\n", count())
	first.end(syscall.SIGKILL) // its server goes with it, and the second starts another
	event := w.put("new", fields{})
	w.until(nil, func() any { return sandbox.Deliver(t.Context(), second.logged(webhookURL), event) })
	w.until("count\n31\n", count)
	w.same(0, second.end(syscall.SIGTERM))
	if _, err := os.Stat(filepath.Join(w.env[config.StateDir], "postgres/data/postmaster.pid")); err == nil {
		t.Error("the server outlived its last user")
	}
}

func TestTheDemoConvergesForAnOrdinaryUserAndTheManualsQueriesRun(t *testing.T) {
	w := newWorld(t, sandbox.Options{}, 0) // its database stands for the user's real mirror
	home, err := os.MkdirTemp("", "apimirror-home")
	w.must(err)
	t.Cleanup(func() { _ = os.RemoveAll(home) })
	var account *syscall.Credential
	if os.Geteuid() == 0 {
		nobody, err := user.Lookup("nobody")
		w.must(err)
		id, _ := strconv.Atoi(nobody.Uid)
		account = &syscall.Credential{Uid: uint32(id), Gid: uint32(id)}
		w.must(os.Chown(home, id, id))
	}
	w.env["HOME"] = home
	run := func(args ...string) string {
		p := w.command(args...)
		p.SysProcAttr = &syscall.SysProcAttr{Credential: account}
		return p.spawn().exits(0)
	}
	said := run("demo", "--for", "3s")
	w.mentions(said, "nothing was lost", "raw webhooks", "counting (1)", "nested below it")
	w.expect("0", "select count(*) from pg_namespace where nspname like 'mirror%'")
	queries := regexp.MustCompile("(?s)```sql\n(.*?)```").FindAllStringSubmatch(w.read(root+"docs/tables.md"), -1)
	w.same(5, len(queries))
	for _, query := range append(queries, regexp.MustCompile(`sql --demo "(.*)"`).FindStringSubmatch(said)) {
		if result := run("sql", "--demo", query[1]); strings.Contains(result, "(0 rows)") {
			t.Errorf("nothing comes of %s", query[1])
		}
	}
}

func TestTheDaemonSpeaksToSystemdThroughAnOutageAndReloadsSecrets(t *testing.T) {
	w := newWorld(t, sandbox.Options{}, 3)
	link := w.link()
	socket := fmt.Sprintf("@apimirror-test-%d", os.Getpid())
	systemd, err := net.ListenPacket("unixgram", socket)
	w.must(err)
	defer func() { _ = systemd.Close() }()
	var heard syncBuffer
	go func() {
		for buffer := make([]byte, 100); ; {
			n, _, err := systemd.ReadFrom(buffer)
			if err != nil {
				return
			}
			_, _ = heard.Write(buffer[:n])
		}
	}()
	secrets := w.file("secrets", "whsec_b2xk")
	delete(w.env, config.WebhookSecrets)
	w.env["NOTIFY_SOCKET"], w.env["WATCHDOG_USEC"], w.env[config.WebhookSecrets+"_FILE"] = socket, "300000", secrets
	link.cut(true)
	p := w.command("run").spawn()
	w.until(true, func() any { return strings.HasPrefix(heard.String(), "READY=1WATCHDOG=1WATCHDOG=1") })
	w.mentions(w.log.String(), config.DatabaseURL)
	event := w.put("1", fields{})
	deliver := func() any { return sandbox.Deliver(t.Context(), p.logged(webhookURL), event) }
	w.mentions(fmt.Sprint(deliver()), "400")

	w.must(os.WriteFile(secrets, []byte("whsec_b2xk\n"+sandbox.Secret+"\n"), 0o600))
	w.must(p.Process.Signal(syscall.SIGHUP))
	w.until("the receiver answered 503 Service Unavailable", deliver)
	health, _ := p.get("/healthz")
	readiness, _ := p.get("/readyz")
	w.same("200 503", fmt.Sprint(health, readiness))
	link.cut(false)
	p.ready().deliver(event)
	w.converge()

	link.frozen.Lock()
	defer link.frozen.Unlock()
	w.mentions(fmt.Sprint(deliver()), "503")
	w.same(0, p.end(syscall.SIGTERM))
	w.mentions(heard.String(), "STOPPING=1")
}

func TestSystemdAcceptsTheUnitAndFindsItHardened(t *testing.T) {
	w := newWorld(t, sandbox.Options{}, 0)
	path, err := binary()
	w.must(err)
	unit := w.file("apimirror.service", strings.ReplaceAll(w.read("../packaging/apimirror.service"), "/usr/bin/apimirror", path))
	for _, args := range [][]string{{"verify", "--man=no", unit}, {"security", "--offline=true", "--threshold=20", unit}} {
		if said, err := exec.Command("systemd-analyze", args...).CombinedOutput(); err != nil || args[0] == "verify" && strings.Contains(string(said), "apimirror.service") {
			t.Errorf("systemd-analyze %s: %v\n%s", args[0], err, said)
		}
	}
}

func TestNoSecretReachesALogPageMetricOrTable(t *testing.T) {
	w := newWorld(t, sandbox.Options{}, 3)
	w.link()
	broken := w.receiver()
	broken.answer(500)
	w.every("1s", "poll", "events")
	w.env[config.AlertURL], w.env["HOOK"], w.env["KEY"] = broken.url+"/canary-alert", "http://127.0.0.1:0/canary-url", "canary-header"
	w.settings["api.headers.X-Key"], w.settings["retry.first_delay"], w.things = "${KEY}", "1ms", "hash = ['email']"
	w.action("a", "${HOOK}", whenPaid+"\nheaders.X-Key = '${KEY}'")
	p := w.command("run").spawn()
	d := p.ready()
	w.converge()
	d.deliver(w.put("1", fields{"status": "paid"}))
	w.await("failed", "select status from mirror._actions")
	// A provider that quotes the request back: in an error's body, and in place of HTTP.
	w.Intercept(func(rw http.ResponseWriter, r *http.Request, _ http.HandlerFunc) {
		if strings.HasSuffix(r.URL.Path, "events") {
			http.Error(rw, fmt.Sprint(r.Header), http.StatusUnauthorized)
		} else if conn, _, err := http.NewResponseController(rw).Hijack(); err == nil {
			_, _ = fmt.Fprintf(conn, "%s%s\r\n\r\n", r.Header.Get("X-Key"), strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
			_ = conn.Close()
		}
	})
	d.deliver(w.put("2", fields{}))
	w.until(true, func() any { return strings.Contains(w.log.String(), "alerts wait") })
	w.await("3", "select count(*) from mirror_internal.jobs where error <> ''")
	_, page := p.get("/")
	_, metrics := p.get("/metrics")
	everything := page + metrics + w.run(1, "status", "--json") + w.run(1, "check") + w.run(1, "verify") + w.run(1, "action", "a", "--test") + w.dump() + w.log.String() + fmt.Sprint(broken.all())
	for _, secret := range []string{"canary", sandbox.Token, sandbox.Secret[6:], w.env[config.HashKey]} {
		if i := strings.Index(everything, secret); i >= 0 {
			t.Errorf("%s is in: %s", secret, everything[max(0, i-200):i+len(secret)])
		}
	}
}

func TestItWorksBehindATransactionPooler(t *testing.T) {
	w := newWorld(t, sandbox.Options{}, 500)
	free := pgtest.FreeAddress(w.TB)
	port := free.Port
	w.link()
	direct := regexp.MustCompile(`:(\d+)/(\w+)`).FindStringSubmatch(w.env[config.DatabaseURL])
	dir, err := os.MkdirTemp("", "apimirror-pooler")
	w.must(err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	w.must(os.Chmod(dir, 0o755))
	w.must(os.WriteFile(dir+"/ini", fmt.Appendf(nil, "[databases]\npooled = host=127.0.0.1 port=%s dbname=%s user=apimirror\n[pgbouncer]\n"+
		"listen_addr = 127.0.0.1\nlisten_port = %d\nunix_socket_dir =\nauth_type = any\npool_mode = transaction\ndefault_pool_size = 4\n"+
		"server_reset_query_always = 1\n", direct[1], direct[2], port), 0o644))
	pooler := exec.Command("sh", "-c", `PATH=$PATH:/usr/sbin; [ "$(id -u)" = 0 ] && as="-u nobody"; exec pgbouncer $as "$0"`, dir+"/ini")
	w.must(pooler.Start())
	t.Cleanup(func() { _, _ = pooler.Process.Kill(), pooler.Wait() })

	w.env[config.DatabaseURL], w.things = fmt.Sprintf("postgres://apimirror@127.0.0.1:%d/pooled", port), "history = true"
	d, _ := w.start(), w.start()
	var events []sandbox.Event
	for i := range 200 {
		events = append(events, w.Put("things", fmt.Sprint(i), fields{"n": "text"}, announced))
	}
	flood(w, d.url, append(events, w.Delete("things", "400", announced)), 8)
	w.converge()
	w.await("n text", typesOf("things", "^n$"))
	w.mentions(w.run(0, "verify")+w.run(0, "sql", "select count(*) from things"), "equals", "500")
}
