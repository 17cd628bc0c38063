package walk

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/apimirror/apimirror/api"
	"github.com/apimirror/apimirror/sync/store"
)

// pass is one request for a span, followed to its last page, and what it showed.
type pass struct {
	store.Span
	sent     time.Time     // when it began, on this machine's clock
	began    time.Time     // the same on the provider's
	previous *pass         // the pass whose end this one tests
	maxPages int           // 0 for no limit
	isProbe  bool          // its records are read elsewhere too, so they are not counted
	collect  *[]api.Record // if set, gets the records too
	piece    *piece        // nil unless it is one

	items, pages int
	total        int   // the provider's own count
	filled       bool  // it filled a page, so its end may be a cap
	crossed      bool  // it reached the next slice
	cutShort     bool  // it stopped at maxPages
	short        error // it ended before its own count, or at its declared cap
	atCap        bool  // the latter

	lowest, highest time.Time
	descents        int         // records that follow a later one within a page
	ascents         int         // and those that follow an earlier one
	recent          []time.Time // the last stamps read: half a page of them
	tied            int         // records in a row that have the last stamp
	// From the previous pass's last stamp on: all records, and those that were too old to have appeared since.
	behind, oldBehind int

	newest []sighting // of a list in no order: the most recently changed records
}

type sighting struct {
	key   string
	stamp time.Time
}

var errUnordered = errors.New("the list is not ordered by update time")

func (w *Walk) newPass(span store.Span) *pass {
	return &pass{Span: span, sent: time.Now(), began: w.Now()}
}

// newProbe is a pass over the first pages of a span, whose records are read elsewhere too.
func (w *Walk) newProbe(span store.Span, pages int) *pass {
	p := w.newPass(span)
	p.maxPages = pages
	p.isProbe = true
	return p
}

// isPart is true for a piece that is not the whole list.
func (p *pass) isPart() bool { return p.piece != nil && p.piece.Span != store.Span{} }

func (p *pass) last() time.Time {
	if len(p.recent) == 0 {
		return time.Time{}
	}
	return p.recent[len(p.recent)-1]
}

// position is a stamp before which the pass has read everything. It is the median of the last ones, so that records
// which are out of place move it neither way.
func (p *pass) position() time.Time {
	if len(p.recent) == 0 {
		return p.From
	}
	sorted := slices.SortedFunc(slices.Values(p.recent), time.Time.Compare)
	return sorted[(len(sorted)-1)/2]
}

// read makes the pass, and hands its records on.
func (w *Walk) read(ctx context.Context, s *slice, p *pass) error {
	for page, err := range w.List.List(ctx, w.queryFor(p)) {
		if kind := api.KindOf(err); kind == api.Short || kind == api.Capped {
			p.short = err
			p.atCap = kind == api.Capped
			p.filled = p.filled || p.atCap
			return nil
		}
		if err != nil {
			return err
		}
		w.awaitNext(ctx, s, page)
		page.Records, err = w.accept(ctx, s, p, page)
		if w.traits.NewestFirst && p.ascents > max(2, p.items/100) { // its polls see too little of it to notice
			w.Habits.learn(Unordered)
		}
		var position time.Time
		if w.traits.Ordered && !p.isProbe && err == nil {
			position = p.position()
		}
		if err = cmp.Or(w.take(s, page, position), err); err != nil {
			return err
		}
		p.cutShort = page.More && p.pages == p.maxPages
		isGivenUp := p.piece != nil && p.piece.cuts != nil
		if p.crossed || p.cutShort || isGivenUp {
			break
		}
	}
	return nil
}

func (w *Walk) queryFor(p *pass) api.Query {
	query := w.Query
	query.From = p.From
	if !w.traits.Ordered { // an ordered list proves a slice's end by running into the next
		query.Until = p.To
	}
	query.InOrder = w.traits.Ordered || p.maxPages > 0 || p.isPart()
	if p.isPart() && w.result.Ranged {
		query.Range = p.piece.Span
	}
	return query
}

// accept notes what a page shows, and returns the records that are not the next slice's.
func (w *Walk) accept(ctx context.Context, s *slice, p *pass, page api.Page) ([]api.Record, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.result.Pages == 0 { // only now is the provider's clock sure to be known
		p.began = w.Now().Add(-time.Since(p.sent))
		w.began = p.began
	}
	w.result.Pages++
	s.noteAnswer()
	w.result.Token = cmp.Or(page.Token, w.result.Token)
	records := page.Records
	own := len(records)
	if w.traits.Ordered && !p.isProbe {
		own, p.crossed = s.handOver(records)
	}
	p.observe(page, w.Overlap)
	if w.Unproven {
		p.crossed = own < len(records)
	} else if p.crossed {
		records = records[:own]
	}
	if p.collect != nil {
		*p.collect = append(*p.collect, records...)
	}
	if p.isProbe {
		return records, nil
	}
	if !w.traits.Ordered {
		p.keepNewest(records, max(2, w.traits.PageSize/2))
	}
	if p.piece != nil {
		return records, w.acceptPiece(p, page)
	}
	w.count(p, records[:own])
	if w.traits.Ordered && p.isUnordered() {
		return records, errUnordered
	}
	s.steer(p, records)
	if !page.More || p.crossed {
		s.pace = 0
	} else if w.MaxPages > 0 && w.result.Pages >= w.MaxPages {
		return records, ErrEnough
	}
	w.share(ctx)
	return records, nil
}

func (p *pass) observe(page api.Page, overlap time.Duration) {
	p.pages++
	p.items += len(page.Records)
	p.total = max(p.total, page.Total)
	followsAFullPage := p.pages > 1 && (page.More || len(page.Records) > 0)
	p.filled = p.filled || page.Full || followsAFullPage
	window := max(3, len(p.recent), len(page.Records)/2)
	var before time.Time
	for _, record := range page.Records {
		stamp := record.Listed
		if stamp.IsZero() {
			continue
		}
		if stamp.Before(before) {
			p.descents++
		}
		if !before.IsZero() && stamp.After(before) {
			p.ascents++
		}
		before = stamp
		if !stamp.Before(p.From) { // a bound is rounded down, so it brings some earlier records too
			p.observeStamp(stamp, overlap)
		}
	}
	p.recent = append(p.recent[:0], p.recent[max(0, len(p.recent)-window):]...)
}

func (p *pass) observeStamp(stamp time.Time, overlap time.Duration) {
	if p.lowest.IsZero() || stamp.Before(p.lowest) {
		p.lowest = stamp
	}
	p.highest = api.Later(p.highest, stamp)
	if !stamp.Equal(p.last()) {
		p.tied = 0
	}
	p.tied++
	p.recent = append(p.recent, stamp)
	if p.previous != nil && !stamp.Before(p.previous.last()) {
		p.behind++
		if stamp.Before(p.previous.began.Add(-overlap)) {
			p.oldBehind++
		}
	}
}

// isUnordered lets a few records be out of place, as a stale sort index leaves them.
func (p *pass) isUnordered() bool { return p.descents >= 3 && 5*p.descents > p.items }

func (p *pass) keepNewest(records []api.Record, limit int) {
	for _, record := range records {
		p.newest = append(p.newest, sighting{strings.Clone(record.Key), record.Listed})
	}
	slices.SortFunc(p.newest, func(a, b sighting) int { return b.stamp.Compare(a.stamp) })
	p.newest = p.newest[:min(len(p.newest), limit)]
}

// count leaves out the records that an earlier slice or pass has counted. It needs the lock.
func (w *Walk) count(p *pass, records []api.Record) {
	listed := 0
	for _, record := range records {
		stamp := record.Listed
		wasInPrevious := p.previous != nil && !stamp.After(p.previous.last())
		repeated := stamp.Before(p.From) || wasInPrevious
		if stamp.IsZero() || !repeated {
			listed++
		}
		if !stamp.IsZero() && !repeated {
			w.result.Newest = api.Later(w.result.Newest, stamp)
			w.result.Oldest = api.Earliest(w.result.Oldest, stamp)
		}
	}
	w.result.Listed += listed
	if p.From.IsZero() && !p.isPart() {
		w.result.Total = max(w.result.Total, p.total)
	}
	if w.Count != nil {
		w.Count(listed, w.result.Total)
	}
}
