package store

import (
	"sync"
	"time"
)

// clock turns local times into moments. It never runs ahead of the database's clock, so a read that seems to have begun
// after a mark really did.
type clock struct {
	mu            sync.Mutex
	local, moment time.Time
}

// set takes a moment that the database has just sent.
func (c *clock) set(moment time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	// A slow answer is no reason to go back, so an anchor that was right stays. It expires, since clocks drift and get set.
	if age := now.Sub(c.local); age > time.Minute || moment.After(c.moment.Add(age)) {
		c.local, c.moment = now, moment
	}
}

// Moment is the database's time at a local time.
func (s *Store) Moment(local time.Time) time.Time {
	s.clock.mu.Lock()
	defer s.clock.mu.Unlock()
	return s.clock.moment.Add(local.Sub(s.clock.local)).Truncate(time.Microsecond)
}

// Now is the present moment.
func (s *Store) Now() time.Time { return s.Moment(time.Now()) }

// Local undoes Moment.
func (s *Store) Local(moment time.Time) time.Time {
	now := time.Now()
	return now.Add(moment.Sub(s.Moment(now)))
}

// ProviderTime is the provider's time at a moment.
func (s *Store) ProviderTime(moment time.Time) time.Time { return s.Provider.At(s.Local(moment)) }
