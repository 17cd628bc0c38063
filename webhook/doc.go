// Package webhook receives a provider's deliveries. It knows HTTP and no SQL.
//
// Guarantees:
//   - 200 is sent only after the Inbox has committed the events.
//   - A body is neither parsed nor stored before its signature is checked, in constant time.
//   - An answer's body is a fixed short text, except for a challenge's echo.
//   - Refused senders reach neither the Inbox nor, beyond a line a minute, the log.
package webhook
