// Package embedded runs a private PostgreSQL from an installed copy.
//
// Guarantees:
//   - Its data survives any way of ending the process, also during the first start.
//   - The server stops with the process that started it. Another process that still needs it starts it again.
//   - Only the folder's owner, and root, can connect without a password.
package embedded
