package pull

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/apimirror/apimirror/api"
	"github.com/apimirror/apimirror/sync/store"
)

// walk reads spans of a list. If the list is ordered, it cuts a slice in two whenever a worker is idle.
type walk struct {
	ordered bool
	workers int
	tick    func() time.Duration
	now     func() time.Time // the provider's
	list    func(context.Context, store.Span) iter.Seq2[api.Page, error]
	take    func([]api.Record) <-chan error // yields once the records are committed

	save     func(left []store.Span) error // optional; called now and then
	count    func(records int)             // optional
	maxPages int                           // 0 for no limit

	group                 *errgroup.Group
	mu                    sync.Mutex
	slices                []*slice
	pages, splits, listed int
	reading               int // the slices that have not had their last page
	newest                time.Time
	savedAt               time.Time
}

// slice is a span that one worker reads.
type slice struct {
	store.Span               // From moves up as pages are committed, and To moves down when it is cut
	reached    time.Time     // the last stamp read
	pace       time.Duration // what the last page covered
	pages      int           // since it was last cut
}

var errEnough = errors.New("the list costs more than it saves")

const (
	// maxUnwrittenBytes is shared among the slices.
	maxUnwrittenBytes = 2 << 20
	saveInterval      = 200 * time.Millisecond
	// maxStalls is how often a slice starts again, as after an expired cursor, without getting further.
	maxStalls = 2
)

func (w *walk) run(ctx context.Context, spans []store.Span) error {
	w.group, ctx = errgroup.WithContext(ctx)
	w.mu.Lock()
	w.savedAt = time.Now()
	for _, span := range spans {
		w.launch(ctx, &slice{Span: span, reached: span.From})
	}
	w.mu.Unlock()
	return w.group.Wait()
}

func (w *walk) launch(ctx context.Context, s *slice) {
	w.slices, w.reading = append(w.slices, s), w.reading+1
	w.group.Go(func() error {
		for stalls := 0; ; stalls++ {
			from := w.spanOf(s).From
			err := w.readSlice(ctx, s)
			if w.spanOf(s).From.After(from) {
				stalls = 0
			}
			if kind := api.KindOf(err); stalls >= maxStalls || kind != api.Refused && kind != api.Malformed && kind != api.Unreachable {
				return err
			}
		}
	})
}

func (w *walk) spanOf(s *slice) store.Span {
	w.mu.Lock()
	defer w.mu.Unlock()
	return s.Span
}

// write is a page on its way into the table.
type write struct {
	done    <-chan error
	reached time.Time
	bytes   int
}

// readSlice reads on while earlier pages are being written, so that a slow database gets large batches.
func (w *walk) readSlice(ctx context.Context, s *slice) error {
	var (
		writes []write
		bytes  int
	)
	// settle takes the writes that are over, and waits for others until no more than limit bytes are under way.
	settle := func(limit int) error {
		for len(writes) > 0 && (bytes > limit || len(writes[0].done) > 0) {
			first := writes[0]
			writes, bytes = writes[1:], bytes-first.bytes
			if err := <-first.done; err != nil {
				return err
			}
			if err := w.committed(s, first.reached, false); err != nil {
				return err
			}
		}
		return nil
	}
	for page, err := range w.list(ctx, w.spanOf(s)) {
		last := false
		if err == nil {
			var next write
			if page.Records, next.reached, last, err = w.accept(ctx, s, page); len(page.Records) > 0 {
				next.done, next.bytes = w.take(page.Records), pageBytes(page.Records)
				writes, bytes = append(writes, next), bytes+next.bytes
			}
		}
		if err != nil {
			return cmp.Or(settle(0), err)
		}
		if last {
			break
		}
		if err := settle(maxUnwrittenBytes / w.width()); err != nil {
			return err
		}
	}
	if err := settle(0); err != nil {
		return err
	}
	return w.committed(s, time.Time{}, true)
}

func (w *walk) width() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.slices)
}

func pageBytes(records []api.Record) (bytes int) {
	for _, record := range records {
		bytes += len(record.JSON) + 100
	}
	return bytes
}

// accept keeps the records of a page that are not the next slice's, and notes how far the slice has come.
func (w *walk) accept(ctx context.Context, s *slice, page api.Page) (records []api.Record, reached time.Time, last bool, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.pages++
	s.pages++
	records, last = page.Records, !page.More
	var first time.Time
	listed := len(records)
	for i, record := range page.Records {
		if !w.ordered || record.Listed.IsZero() {
			continue
		}
		if !s.To.IsZero() && !record.Listed.Before(s.To) {
			// One with no stamp has no slice of its own.
			strays := slices.DeleteFunc(records[i:], func(r api.Record) bool { return !r.Listed.IsZero() })
			listed -= len(records) - i - len(strays)
			records, last = records[:i+len(strays)], true
			break
		}
		if record.Listed.Before(s.From) {
			listed--
			continue
		}
		if first.IsZero() {
			first = record.Listed
		}
		s.reached, s.pace = record.Listed, max(record.Listed.Sub(first), 1)
	}
	if w.listed += listed; w.count != nil {
		w.count(listed)
	}
	if !first.IsZero() && s.reached.After(w.newest) {
		w.newest = s.reached
	}
	if last {
		s.pace, w.reading = 0, w.reading-1
	} else if w.maxPages > 0 && w.pages >= w.maxPages {
		return records, s.reached, false, errEnough
	}
	w.share(ctx)
	return records, s.reached, last, nil
}

// share gives idle workers half of the slices that seem to have most left. Each cut costs a request or so, and a burst
// looks like much more than it is, so cuts are rationed by the pages read.
func (w *walk) share(ctx context.Context) {
	for w.ordered && w.reading < w.workers && w.splits < 2*w.workers+w.pages/8 {
		var (
			busiest *slice
			most    float64
			middle  time.Time
		)
		for _, s := range w.slices {
			end := s.To
			if end.IsZero() {
				end = w.now()
			}
			left := end.Sub(s.reached)
			if s.pace == 0 || left < 4*w.tick() {
				continue
			}
			// Where records get denser, a slice lasts longer than its pace promises.
			if pages := min(float64(left/s.pace), 1000) + float64(2*s.pages); pages > max(most, 4) {
				busiest, most, middle = s, pages, s.reached.Add(left/2).Truncate(min(w.tick(), time.Second))
			}
		}
		if busiest == nil {
			return
		}
		w.splits++
		w.launch(ctx, &slice{Span: store.Span{From: middle, To: busiest.To}, reached: middle, pace: busiest.pace})
		busiest.To, busiest.pages = middle, 0
	}
}

// committed notes that a slice is in the table up to a stamp, or whole.
func (w *walk) committed(s *slice, upTo time.Time, whole bool) error {
	w.mu.Lock()
	if whole {
		w.slices = slices.DeleteFunc(w.slices, func(other *slice) bool { return other == s })
	} else if upTo.After(s.From) && upTo.Before(w.now()) { // a stamp in the future moves nothing
		s.From = upTo
	}
	var left []store.Span
	if w.save != nil && time.Since(w.savedAt) > saveInterval {
		w.savedAt = time.Now()
		for _, s := range w.slices {
			left = append(left, s.Span)
		}
	}
	w.mu.Unlock()
	if len(left) == 0 {
		return nil
	}
	return w.save(left)
}
