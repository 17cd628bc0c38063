// Package api reads a provider's REST API. It knows HTTP and no SQL.
//
// Guarantees:
//   - An answer that is cut short, is not JSON or holds no list is an error, never "no records".
//   - A list that ends without an error returned every record that stayed unchanged while it was read.
//   - One limit on requests in flight, one pace and one pause after a 429 hold for the whole process.
//   - Credentials go to the configured origin only, and reach no error.
//   - A Record's JSON is text that PostgreSQL can hold.
package api
