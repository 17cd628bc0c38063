package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/apimirror/apimirror/api/sandbox"
	"github.com/apimirror/apimirror/cmd/apimirror/internal/config"
	"github.com/apimirror/apimirror/schema/pgtest"
)

var fenced = regexp.MustCompile("(?s)```(sh|toml)\n(.*?)```")

// The tutorial's commands run in one shell, and its TOML goes to the end of the file. Only the ports are others.
func TestTheTutorialWorksAsWritten(t *testing.T) {
	w := newWorld(t, sandbox.Options{}, 0)
	script := "set -e\ntrap 'kill $(jobs -p) 2>/dev/null || true; wait' EXIT\n"
	for _, block := range fenced.FindAllStringSubmatch(w.read("../../../docs/tutorial.md"), -1) {
		if block[1] == "toml" {
			block[2] = "cat >> apimirror.toml <<'END'\n" + block[2] + "END\n"
		}
		script += block[2]
	}
	for _, port := range []string{":8900", ":8080", ":9464"} {
		free := pgtest.FreeAddress(w.TB)
		script = strings.ReplaceAll(script, "127.0.0.1"+port, free.String())
	}
	path, err := binary()
	w.must(err)
	shell := exec.Command("bash", "-c", script)
	shell.Dir = t.TempDir()
	shell.Env = []string{"PATH=" + filepath.Dir(path) + ":" + os.Getenv("PATH"), config.DatabaseURL + "=" + w.directURL}
	said, err := shell.CombinedOutput()
	if err != nil {
		t.Fatalf("%v:\n%s", err, said)
	}
	w.mentions(string(said), "client1", "Branch 1", "equal")
	w.expect("(300,t)", "select (count(*), exists (select from mirror._events where id like 'evt%')) from mirror.stock")
}
