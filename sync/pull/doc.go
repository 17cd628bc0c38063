// Package pull decides what to read from the API, and when. It hands every read to store.
//
// Guarantees:
//   - A cursor or a sweep's progress moves only past rows that are committed.
//   - Every span of time is listed again an overlap after it passed, which finds late commits and ties.
//   - A pass that cannot advance ends with an error.
//   - An outage, a 429 or a rejected token pauses work and uses up no record's retries.
//   - It asks api what a list can do, and never which product is behind it.
package pull
