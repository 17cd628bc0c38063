// Command apimirror keeps PostgreSQL tables equal to a REST API.
package main

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"runtime/debug"
	"syscall"
	_ "time/tzdata" // a zone in the configuration must work on a machine that has none installed

	"github.com/spf13/cobra"

	"github.com/apimirror/apimirror/cmd/apimirror/internal/config"
	"github.com/apimirror/apimirror/cmd/apimirror/internal/output"
	"github.com/apimirror/apimirror/schema"
)

// version is set by the linker for a package.
var version string

func main() {
	dieBySignal()
	collectSooner()
	os.Exit(run(os.Args[1:]))
}

// dieBySignal makes a panic, or the watchdog's SIGABRT, end the process by that signal. Go would exit with 2, which here
// means a wrong configuration, and systemd would not restart it. A core file would hold secrets.
func dieBySignal() {
	_ = syscall.Setrlimit(syscall.RLIMIT_CORE, &syscall.Rlimit{}) // lowering a limit cannot fail
	debug.SetTraceback("crash")
}

// collectSooner keeps a load's heap 3 MB smaller. Most of it is answers, which have no pointers and cost little to collect.
func collectSooner() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(70)
	}
}

// errFound ends a command that has already printed what is wrong.
var errFound = errors.New("found a problem")

func run(args []string) int {
	a := newApp()
	slog.SetDefault(a.log)
	started := false
	root := &cobra.Command{
		Use: "apimirror", Short: "Keep PostgreSQL tables equal to a REST API", Version: buildVersion(),
		SilenceErrors: true, SilenceUsage: true,
		PersistentPreRun: func(*cobra.Command, []string) { started = true },
	}
	root.PersistentFlags().StringVar(&a.configPath, "config", "", "configuration `FILE` (default $APIMIRROR_CONFIG, then apimirror.toml)")
	root.PersistentFlags().BoolVar(&a.wait, "wait", false, "wait out a pause of the API, however long (default: up to five minutes)")
	root.AddCommand(a.commands()...)
	root.SetArgs(args)

	err := root.Execute()
	if err == nil {
		return 0
	}
	if !errors.Is(err, errFound) {
		fmt.Fprintln(os.Stderr, "apimirror:", output.Lines(err.Error()))
	}
	_, wrongConfig := errors.AsType[config.Error](err)
	_, wrongSetup := errors.AsType[schema.SetupError](err)
	if !started {
		fmt.Fprintln(os.Stderr, "See `apimirror --help`.")
	}
	if !started || wrongConfig || wrongSetup {
		return 2
	}
	return 1
}

func buildVersion() string {
	info, _ := debug.ReadBuildInfo() // always there in a module's binary
	return cmp.Or(version, info.Main.Version)
}
