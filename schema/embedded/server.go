package embedded

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"
)

// inherited is the cluster's folder as a child process sees it.
const inherited = "/proc/self/fd/3"

// accessRules trust the socket, which only the owner can reach. The two built-in roles have no password, so no way in by TCP.
const accessRules = "local all all trust\nhost apimirror all all scram-sha-256\n"

var errTaken = errors.New("another server still uses the folder")

// supervise runs the server whenever no other process does.
func (c *Cluster) supervise(ctx context.Context, failures chan<- error) {
	defer close(c.stopped)
	runtime.LockOSThread() // Pdeathsig fires when the thread that started the child ends
	for {
		if err := c.serveIfFree(ctx); err != nil && ctx.Err() == nil {
			select {
			case failures <- err:
			default:
				c.Log.Error("the embedded database stopped; starting it again", "error", err)
				time.Sleep(time.Second)
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(200 * time.Millisecond):
		}
	}
}

func (c *Cluster) serveIfFree(ctx context.Context) error {
	lock, err := c.create("server.lock", 0)
	if err != nil {
		return err
	}
	defer func() { _ = lock.Close() }() // only a lock
	if syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil {
		return nil
	}
	c.serving <- struct{}{}
	defer func() { <-c.serving }()

	version, err := os.ReadFile(filepath.Join(c.dir, "data", "PG_VERSION"))
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	binaries, err := findBinaries(strings.TrimSpace(string(version)))
	if err == nil && version == nil {
		err = c.initialise(ctx, binaries)
	}
	if err != nil {
		return err
	}
	log, err := c.create("server.log", os.O_TRUNC|os.O_APPEND)
	if err != nil {
		return err
	}
	host, tcpPort := c.address()
	server := c.command(ctx, binaries, "postgres", "-D", inherited+"/data", "-k", inherited, "-p", tcpPort, "-c", "listen_addresses="+host,
		// Errors reach the client, and may quote records. Nothing rotates this file.
		"-c", "log_min_messages=fatal", "-c", "log_min_error_statement=panic", "-c", "log_checkpoints=off",
		// Both keep it within the service's sandbox, which has no /dev/shm of its own and no executable memory.
		"-c", "dynamic_shared_memory_type=mmap", "-c", "jit=off")
	for _, setting := range c.Settings {
		server.Args = append(server.Args, "-c", setting)
	}
	server.Stdout, server.Stderr = log, log
	err = errors.Join(server.Run(), log.Close())
	said, _ := os.ReadFile(log.Name()) // it only adds detail
	if bytes.Contains(said, []byte("already exists")) || bytes.Contains(said, []byte("still in use")) {
		return errTaken
	}
	return fmt.Errorf("postgres ended (%v): %s", err, bytes.TrimSpace(said[max(0, len(said)-500):])) //nolint:errorlint // err may be nil
}

// initialise builds the cluster beside its place, so that a half-made one is never taken for whole.
func (c *Cluster) initialise(ctx context.Context, binaries string) error {
	leftovers, _ := filepath.Glob(filepath.Join(c.dir, "new-*")) // nothing to remove if the folder's name spoils the pattern
	for _, path := range leftovers {
		_ = os.RemoveAll(path) // a dying initdb may still write there, and the next start tries again
	}
	name := fmt.Sprintf("new-%d", time.Now().UnixNano())
	initdb := c.command(ctx, binaries, "initdb", "-D", inherited+"/"+name, "-U", "postgres", "-A", "trust", "-E", "UTF8", "--locale=C.UTF-8", "--data-checksums")
	setup := c.command(ctx, binaries, "postgres", "--single", "-D", inherited+"/"+name, "-c", "exit_on_error=on", "postgres")
	setup.Stdin = strings.NewReader("create role apimirror login createrole\ncreate database apimirror owner apimirror\n")
	for _, step := range []*exec.Cmd{initdb, setup} {
		if said, err := step.CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w: %s", filepath.Base(step.Path), err, said)
		}
	}
	rules, err := c.create(name+"/pg_hba.conf", os.O_TRUNC|os.O_SYNC)
	if err != nil {
		return err
	}
	_, err = rules.WriteString(accessRules)
	if err = errors.Join(err, rules.Close()); err != nil {
		return err
	}
	return errors.Join(os.Rename(filepath.Join(c.dir, name), filepath.Join(c.dir, "data")), c.folder.Sync())
}

func (c *Cluster) command(ctx context.Context, binaries, name string, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, filepath.Join(binaries, name), args...)
	command.Dir, command.ExtraFiles = "/", []*os.File{c.folder}
	command.Env = []string{"PATH=/usr/bin:/bin", "TZ=UTC", "LC_ALL=C.UTF-8"} // none of our secrets
	// SIGINT is PostgreSQL's fast, clean shutdown. Its own process group keeps Ctrl-C from reaching it before we are done.
	command.SysProcAttr = &syscall.SysProcAttr{Credential: c.account, Pdeathsig: syscall.SIGINT, Setpgid: true}
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGINT) }
	return command
}

func (c *Cluster) address() (host, tcpPort string) {
	host, tcpPort, err := net.SplitHostPort(c.Listen)
	if err != nil {
		return "", port
	}
	return host, tcpPort
}

// runningPort is the port of a server that another process may have started with other settings.
func (c *Cluster) runningPort() string {
	text, _ := os.ReadFile(filepath.Join(c.dir, "data", "postmaster.pid")) // absent while none runs
	if lines := strings.Split(string(text), "\n"); len(lines) > 4 {
		return lines[3]
	}
	return ""
}
