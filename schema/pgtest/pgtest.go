// Package pgtest gives tests real PostgreSQL: one embedded cluster for a package, and a database for each test.
package pgtest

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"net"
	"os"
	"strings"
	"testing"

	"github.com/jmoiron/sqlx"

	"github.com/apimirror/apimirror/schema/embedded"
)

var (
	clusterURL string
	// Admin is connected as the cluster's superuser.
	Admin *sqlx.DB
)

// Run runs a package's tests with a cluster. It fails, and never skips, if PostgreSQL is not installed.
func Run(m *testing.M) int {
	dir, err := os.MkdirTemp("", "apimirror-test")
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(dir) }() // only disk space
	cluster, err := embedded.Start(context.Background(), embedded.Options{StateDir: dir, Log: slog.Default(), Settings: []string{"max_connections=400"}})
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	defer cluster.Close()
	clusterURL = cluster.URL
	Admin = sqlx.MustOpen("postgres", As(clusterURL, "postgres"))
	return m.Run()
}

// As changes a URL's role.
func As(url, role string) string { return strings.Replace(url, "user=apimirror", "user="+role, 1) }

// Database returns the URL of a new, empty database whose owner is no superuser.
func Database(t testing.TB) string {
	name := "test_" + strings.ToLower(rand.Text()[:12])
	Admin.MustExec("create database " + name + " owner apimirror")
	t.Cleanup(func() { Admin.MustExec("drop database " + name + " with (force)") })
	return strings.Replace(clusterURL, "/apimirror?", "/"+name+"?", 1)
}

// Open connects until the test ends.
func Open(t testing.TB, url string) *sqlx.DB {
	db := sqlx.MustOpen("postgres", url)
	t.Cleanup(func() { _ = db.Close() })
	return db
}

// Cluster starts a cluster for one test that needs server settings of its own, and returns its database's URL.
func Cluster(t testing.TB, settings ...string) string {
	return start(t, embedded.Options{Settings: settings})
}

// ClusterOverTCP returns the URL of a cluster's socket, and that of its port for a role with a password.
func ClusterOverTCP(t testing.TB) (socketURL, tcpURL string) {
	address := FreeAddress(t).String()
	socketURL = start(t, embedded.Options{Listen: address})
	Open(t, As(socketURL, "postgres")).MustExec("create role remote login password 'remote' in role apimirror")
	return socketURL, "postgres://remote:remote@" + address + "/apimirror"
}

func start(t testing.TB, options embedded.Options) string {
	dir, err := os.MkdirTemp("", "apimirror-test") // the server's account could not enter the parent of a t.TempDir
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) }) // only disk space
	// A subscription reaches the socket by its path.
	if err := os.Chmod(dir, 0o755); err != nil {
		t.Fatal(err)
	}
	options.StateDir = dir
	options.Log = slog.Default()
	cluster, err := embedded.Start(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Close)
	return cluster.URL
}

// FreeAddress is a port on loopback for a server that cannot pick its own.
func FreeAddress(t testing.TB) *net.TCPAddr {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err == nil {
		err = free.Close()
	}
	if err != nil {
		t.Fatal(err)
	}
	return free.Addr().(*net.TCPAddr)
}
