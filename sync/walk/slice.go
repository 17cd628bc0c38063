package walk

import (
	"context"
	"slices"
	"time"

	"github.com/apimirror/apimirror/api"
	"github.com/apimirror/apimirror/sync/store"
)

// slice is a span that one worker reads. The walk's lock guards all but writes.
type slice struct {
	store.Span           // From moves up as pages are committed, and To moves down when it is cut
	next       *slice    // the one that begins at To, if any
	first      time.Time // the earliest stamp of its first page
	beyond     int       // pages in a row that lay wholly at or after To
	// answered is closed when a slice that was cut off another has had its first page, or has failed. Any other has nil.
	answered chan struct{}

	// These only steer where cuts are made.
	reached time.Time     // the last stamp read
	pace    time.Duration // what the last page covered
	pages   int           // since it was last cut
	isEmpty bool          // it has ended, and had no records of its own

	writes    []write
	unwritten int // bytes
}

// write is a page on its way into the table.
type write struct {
	done     <-chan error
	position time.Time
	bytes    int
}

const (
	// maxUnwrittenBytes is shared among the slices.
	maxUnwrittenBytes = 3 << 20
	saveInterval      = 200 * time.Millisecond
)

// recordOverhead is about what a record takes beside its JSON, on its way into the table.
const recordOverhead = 500

// PageBytes is about what a page takes in memory.
func PageBytes(page api.Page) (bytes int) {
	for _, record := range page.Records {
		bytes += len(record.JSON) + recordOverhead
	}
	return bytes
}

func (w *Walk) spanOf(s *slice) store.Span {
	w.mu.Lock()
	defer w.mu.Unlock()
	return s.Span
}

// take hands a page on. The slice reads on while it is written, so that a slow database gets large batches.
func (w *Walk) take(s *slice, page api.Page, position time.Time) error {
	if len(page.Records) > 0 {
		next := write{done: w.Take(page), position: position, bytes: PageBytes(page)}
		s.writes = append(s.writes, next)
		s.unwritten += next.bytes
	}
	w.mu.Lock()
	share := maxUnwrittenBytes / len(w.slices)
	w.mu.Unlock()
	return w.awaitWrites(s, share)
}

// awaitWrites takes the writes that are over, and waits for others until no more than limit bytes are under way.
func (w *Walk) awaitWrites(s *slice, limit int) error {
	for len(s.writes) > 0 && (s.unwritten > limit || len(s.writes[0].done) > 0) {
		first := s.writes[0]
		s.writes = s.writes[1:]
		s.unwritten -= first.bytes
		if err := <-first.done; err != nil {
			s.writes = nil // the position must not move past the failed page
			s.unwritten = 0
			return err
		}
		if err := w.committed(s, first.position, false); err != nil {
			return err
		}
	}
	return nil
}

// committed notes that a slice is in the table up to a position, or whole.
func (w *Walk) committed(s *slice, position time.Time, whole bool) error {
	w.mu.Lock()
	switch {
	case whole:
		w.slices = slices.DeleteFunc(w.slices, func(other *slice) bool { return other == s })
	case s.From.IsZero() && w.traits.Fallback: // any bound would leave out the records that have no update time
	case position.After(s.From) && position.Before(w.Now()): // a stamp in the future moves nothing
		s.From = position
	}
	var left []store.Span
	if w.Save != nil && time.Since(w.savedAt) > saveInterval {
		w.savedAt = time.Now()
		for _, s := range w.slices {
			left = append(left, s.Span)
		}
	}
	w.mu.Unlock()
	if len(left) == 0 {
		return nil
	}
	return w.Save(left)
}

// finished frees a slice's worker for another.
func (w *Walk) finished(ctx context.Context, s *slice) {
	w.mu.Lock()
	defer w.mu.Unlock()
	s.pace = 0
	beganInTheNext := !s.To.IsZero() && !s.first.Before(s.To)
	s.isEmpty = s.first.IsZero() || beganInTheNext
	w.reading--
	w.share(ctx)
}

// awaitNext lets a page that reaches into the next slice wait for that one's first page. Without it, handOver could not
// tell that the two have met, and another request would take longer.
func (w *Walk) awaitNext(ctx context.Context, s *slice, page api.Page) {
	w.mu.Lock()
	var answered chan struct{}
	if page.More && len(page.Records) > 0 && s.next != nil && !page.Records[len(page.Records)-1].Listed.Before(s.To) {
		answered = s.next.answered
		s.pace = 0 // nothing of it is left to cut
	}
	w.mu.Unlock()
	if answered == nil {
		return
	}
	select {
	case <-answered:
	case <-ctx.Done():
	}
}

// noteAnswer needs the lock.
func (s *slice) noteAnswer() {
	if s.answered != nil {
		close(s.answered)
		s.answered = nil
	}
}

// handOver finds the records at the end of a page that are the next slice's, and reports whether this slice is over.
// One record with a late stamp is not enough: it may be out of place, with more of this slice behind it.
func (s *slice) handOver(records []api.Record) (own int, over bool) {
	own = len(records)
	var earliest time.Time
	for i, record := range slices.Backward(records) {
		stamp := record.Listed
		isOwn := s.To.IsZero() || stamp.Before(s.To)
		isOutOfOrder := !earliest.IsZero() && stamp.After(earliest)
		if isOwn || isOutOfOrder {
			break
		}
		own = i
		earliest = stamp
	}
	if own > 0 || len(records) == 0 {
		s.beyond = 0
	} else {
		s.beyond++
	}
	if s.next == nil || s.next.first.IsZero() {
		return own, s.beyond > 0
	}
	joinsNext := own < len(records) && !earliest.After(s.next.first)
	return own, joinsNext || s.beyond > 1
}
