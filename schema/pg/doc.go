// Package pg holds the connections to PostgreSQL, and runs transactions on them. It knows no table.
//
// Guarantees:
//   - No state outlives a transaction, except on a connection that is proven direct, so a transaction pooler works.
//   - A hung server ends an ordinary statement with an error, within a stated time.
//   - Connections go only to a server that takes writes, so they follow a failover.
//   - No error holds the database's password.
package pg
