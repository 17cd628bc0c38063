// Package sync composes the engine: the schedule, the daemon and the one-off commands. Import it as engine.
//
// Its promise: whatever webhooks are lost, repeated, reordered or wrong, and whenever a process dies, the mirror
// converges, and no row's updated_at decreases. All durable state is in PostgreSQL, so any number of engines may share
// one mirror.
package sync
