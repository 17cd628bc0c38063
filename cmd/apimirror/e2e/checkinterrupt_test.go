package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/apimirror/apimirror/api/sandbox"
)

func TestAnInterruptedCheckReportsNoFinding(t *testing.T) {
	w := newWorld(t, sandbox.Options{}, 5)
	path := filepath.Join(w.TempDir(), "drafted.toml")
	var waiting atomic.Int64
	w.Intercept(func(rw http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		if _, err := os.Stat(path); err != nil { // init has not come to its check yet
			serve(rw, r)
			return
		}
		waiting.Add(1)
		<-r.Context().Done()
	})
	list := w.settings["api.base_url"].(string) + "/public/v1/things"
	for _, args := range [][]string{{"init", "--config", path, list}, {"check", "--config", path}} {
		before := waiting.Load()
		p := w.command(args...).spawn()
		w.until(true, func() any { return waiting.Load() > before })
		p.end(syscall.SIGINT)
		said := p.exits(1)
		w.mentions(said, "interrupted")
		w.same(false, strings.Contains(said, "FAIL"))
	}
}
