package rules

import (
	"time"

	"github.com/apimirror/apimirror/api"
)

// Rules decide what the reads of one batch mean.
type Rules struct {
	Overlap     time.Duration // how late a change may become visible at the provider
	FirstDelay  time.Duration // before the first retry
	Now         time.Time     // a moment
	Ahead       time.Duration // of the provider's clock over the database's
	ConfirmedAt time.Time     // when the last read began that found a row right, and so left no trace in it
	ListWorked  time.Time     // when the last list that succeeded began
	Sweeping    bool          // the reads are from a list of everything
}

// Decide says what to do about one read.
func (r Rules) Decide(f *Facts) Decision {
	d := Decision{Facts: f}
	f.Sure = f.Sure && f.Mark != nil
	deleteRefused := f.Err != nil && f.Mark == nil && f.Problem != "" // by the database
	switch {
	case deleteRefused:
		d.Raise = DoubtBroken
	case f.Err != nil:
		r.fail(&d, f.Err.Error(), "")
	case f.Orphan:
		d.Remove = f.Row != nil
		d.Announced = true
		d.Clear = f.answersMark()
	case f.Gone:
		r.notFound(&d)
	case f.Archived: // its row stays as it is
		d.Clear = f.answersMark()
	case f.Partial && f.Sure:
		r.fail(&d, f.Problem, "")
	case f.Partial:
		d.Raise = DoubtCheck
	case f.Deleted:
		r.flaggedDeleted(&d)
	case f.Problem != "":
		r.unstorable(&d)
	default:
		r.present(&d)
	}
	return d
}

// IsVersion is false for a stamp that is missing, or too far in the future to order anything.
func (r Rules) IsVersion(stamp time.Time) bool {
	return !stamp.IsZero() && !stamp.After(r.Now.Add(r.Ahead+r.Overlap))
}

// Order is positive if a is newer than b, and 0 if stamps cannot tell.
func (r Rules) Order(a, b time.Time) int {
	if !r.IsVersion(a) || !r.IsVersion(b) {
		return 0
	}
	return a.Compare(b)
}

// Overtaken reports whether the row was written by a read that began later than this one.
func (r Rules) Overtaken(f *Facts) bool {
	return f.Row != nil && r.cameAfter(f.Row.ReadAt, f.BeganAt)
}

// cameAfter ignores a moment in the future, which only shows that the database's clock was set back.
func (r Rules) cameAfter(moment, other time.Time) bool {
	return moment.After(other) && !moment.After(r.Now)
}

// visibleBy is the moment from which every read must show what a mark's events announced.
func (r Rules) visibleBy(m *Mark) time.Time {
	at := m.MarkedAt.Time
	event := api.Later(m.ChangeAt.Time, m.DeleteAt.Time)
	if happened := event.Add(-r.Ahead); !event.IsZero() && happened.Before(at) {
		at = happened
	}
	return at.Add(r.Overlap)
}

// lateEnough reports whether a read began so late that it must show what its mark's events announced.
func (r Rules) lateEnough(f *Facts) bool { return !f.BeganAt.Before(r.visibleBy(f.Mark)) }
