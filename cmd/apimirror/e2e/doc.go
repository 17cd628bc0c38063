// Package e2e tests the whole product against the sandbox and real PostgreSQL: the engine in this process, where the
// race detector sees it, and the built binary for what only a process can show.
package e2e
