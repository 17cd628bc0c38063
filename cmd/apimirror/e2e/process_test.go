package e2e

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
)

var binaryDir string

var binary = sync.OnceValues(func() (path string, err error) {
	if binaryDir, err = os.MkdirTemp("", "apimirror-bin"); err != nil {
		return "", err
	}
	path = filepath.Join(binaryDir, "apimirror")
	if said, err := exec.Command("go", "build", "-o", path, "..").CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w: %s", err, said)
	}
	return path, os.Chmod(binaryDir, 0o755)
})

// process is one run of the binary.
type process struct {
	*exec.Cmd
	world          *world
	stdout, stderr syncBuffer
	ended          chan struct{}
}

func (w *world) file(name, text string) string {
	path := filepath.Join(w.TempDir(), name)
	w.must(os.WriteFile(path, []byte(text), 0o644))
	return path
}

// command uses the world's configuration, unless the arguments name another.
func (w *world) command(args ...string) *process {
	path, err := binary()
	w.must(err)
	p := &process{Cmd: exec.Command(path, args...), world: w, ended: make(chan struct{})}
	p.Env = []string{"PATH=" + os.Getenv("PATH"), "APIMIRROR_CONFIG=" + w.file("apimirror.toml", w.toml())}
	for name, value := range w.env {
		p.Env = append(p.Env, name+"="+value)
	}
	p.Dir, p.Stdout, p.Stderr = binaryDir, &p.stdout, io.MultiWriter(&p.stderr, &w.log)
	return p
}

func (p *process) spawn() *process {
	p.world.must(p.Start())
	go func() {
		_ = p.Wait() // its status is read later
		close(p.ended)
	}()
	p.world.Cleanup(func() { p.end(syscall.SIGKILL) })
	return p
}

func (p *process) end(signal syscall.Signal) int {
	_ = p.Process.Signal(signal) // it may have ended already
	<-p.ended
	return p.ProcessState.ExitCode()
}

// exits waits for the process, and returns its stdout and stderr.
func (p *process) exits(want int) string {
	p.world.Helper()
	<-p.ended
	if got := p.ProcessState.ExitCode(); got != want {
		p.world.Fatalf("%v: exit status %d, want %d\n%s", p.Args[1:], got, want, p.stdout.String())
	}
	return p.stdout.String() + p.stderr.String()
}

func (w *world) run(want int, args ...string) string {
	w.Helper()
	return w.command(args...).spawn().exits(want)
}

var (
	webhookURL = regexp.MustCompile(`url=(\S+/webhooks)`)
	adminURL   = regexp.MustCompile(`status_page=(\S+)`)
)

// logged waits for the daemon to say where it listens.
func (p *process) logged(pattern *regexp.Regexp) string {
	p.world.Helper()
	p.world.until(true, func() any { return pattern.MatchString(p.stderr.String()) })
	return pattern.FindStringSubmatch(p.stderr.String())[1]
}

// get returns an admin page's status and body.
func (p *process) get(path string) (int, string) {
	response, err := http.Get(p.logged(adminURL) + path)
	if err != nil {
		return 0, err.Error()
	}
	body, err := io.ReadAll(response.Body)
	p.world.must(errors.Join(err, response.Body.Close()))
	return response.StatusCode, string(body)
}

func (p *process) ready() daemon {
	p.world.Helper()
	p.world.until(200, func() any { code, _ := p.get("/readyz"); return code })
	return daemon{world: p.world, url: p.logged(webhookURL)}
}

// link is a network between the product and PostgreSQL that can break.
type link struct {
	mu     sync.Mutex
	down   bool
	conns  []net.Conn
	frozen sync.RWMutex
}

func (w *world) link() *link {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	w.must(err)
	l, socket := &link{}, socketOf(w.env["APIMIRROR_DATABASE_URL"])
	w.env["APIMIRROR_DATABASE_URL"] = fmt.Sprintf("postgres://apimirror:%s@%s/%s?keepalives=1", databasePassword, listener.Addr(), w.value("select current_database()"))
	w.Cleanup(func() { _ = listener.Close(); l.cut(true) })
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			l.join(near, socket)
		}
	}()
	return l
}

const databasePassword = "canary-database-5521"

func socketOf(databaseURL string) string {
	_, rest, _ := strings.Cut(databaseURL, "host=")
	dir, _, _ := strings.Cut(rest, "&")
	return strings.ReplaceAll(dir, "%2F", "/") + "/.s.PGSQL.5432"
}

func (l *link) join(near net.Conn, socket string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	far, err := net.Dial("unix", socket)
	if err != nil {
		_ = near.Close()
		return
	}
	l.conns = append(l.conns, near, far)
	for _, pair := range [][2]net.Conn{{near, far}, {far, near}} {
		if l.down {
			_ = pair[0].Close()
		}
		go func() {
			_, _ = io.Copy(gatedWriter{pair[1], &l.frozen}, pair[0])
			_ = pair[1].Close()
		}()
	}
}

func (l *link) cut(down bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, conn := range l.conns {
		_ = conn.Close()
	}
	l.down, l.conns = down, nil
}

type gatedWriter struct {
	io.Writer
	gate *sync.RWMutex
}

func (g gatedWriter) Write(p []byte) (int, error) {
	g.gate.RLock()
	defer g.gate.RUnlock()
	return g.Writer.Write(p)
}
