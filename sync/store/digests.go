package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/cespare/xxhash/v2"

	"github.com/apimirror/apimirror/api"
	"github.com/apimirror/apimirror/schema"
	"github.com/apimirror/apimirror/schema/pg"
)

// maxDigests bounds their memory to 33 MB. Rows beyond it are looked up one by one.
const maxDigests = 1 << 22

// noDigest stands for a row that no listed record can match, such as one that was edited by hand.
const noDigest = 0

// digestOf takes a record that has been scrubbed.
func digestOf(record api.Record) int64 {
	return int64(xxhash.Sum64String(record.JSON)) ^ record.Stamp.UnixMicro()
}

// digests are those of a flat resource's rows when a sweep began. One pass over the table to get them is far cheaper
// than an index lookup for each record. A record that matches one was in the table as it is now listed, so whatever has
// happened to its row since came from a read of its own.
type digests struct {
	privacy *privacy
	sorted  []int64
	starts  []int32         // where each bucket begins in sorted, and last its length
	marked  []int64         // of the rows that waited for a read, sorted too
	listed  []atomic.Uint64 // a bit for each of sorted, set once the sweep has listed its record
	ticked  atomic.Int64    // how many of those are set
}

// Remember speeds the pages of a sweep up, and its end, until forget is called.
func (t *Table) Remember(ctx context.Context) (forget func(), err error) {
	forget = func() { t.known.Store(nil) }
	return forget, t.doLong(ctx, pg.ReadOnly+"set local parallel_tuple_cost = 0;", func(x *txn) (err error) {
		if len(x.Arrays) > 0 { // their rows have to be compared anyway
			return nil
		}
		known := &digests{privacy: x.privacy}
		if known.sorted, err = x.readDigests(x.Main.Table + " t"); err != nil || len(known.sorted) == 0 {
			return err
		}
		marked := "marks m, lateral (select xmin, _seal from " + x.Main.Table + " t where " + x.Is("t", "m.key") + " offset 0) t where m.resource = $1"
		if known.marked, err = x.readDigests(marked, x.Name); err != nil {
			return err
		}
		if len(known.marked) < maxDigests {
			known.starts = bucketStarts(known.sorted)
			known.listed = make([]atomic.Uint64, len(known.sorted)/64+1)
			t.known.Store(known)
		}
		return nil
	})
}

// readDigests sorts those of the rows t.
func (x *txn) readDigests(from string, args ...any) ([]int64, error) {
	digest := fmt.Sprintf("coalesce(case when %s then t._seal[1] end, %d)", schema.Intact("t"), noDigest)
	return x.sortedIntegers(fmt.Sprintf("select %s from %s limit %d", digest, from, maxDigests), args...)
}

// sortedIntegers is for millions of rows, for which Select takes far longer. It never returns nil with no error.
func (x *txn) sortedIntegers(query string, args ...any) ([]int64, error) {
	rows, err := x.Query(query, args...)
	if err != nil {
		return nil, err
	}
	all := []int64{}
	var n int64
	for rows.Next() && err == nil {
		err = rows.Scan(&n)
		all = append(all, n)
	}
	slices.Sort(all)
	return all, errors.Join(err, rows.Err(), rows.Close())
}

// PassOverKnown returns the records of a sweep's page that Apply has to see. The others equal their rows, and no mark
// waited for them, so they are only noted as listed.
func (t *Table) PassOverKnown(records []api.Record) (rest []api.Record) {
	known := t.known.Load()
	if known == nil {
		return records
	}
	matched := map[string]bool{} // of no interest: the rows have told which paths meet a value
	for _, record := range records {
		if !known.tickIfUnchanged(record, matched) {
			rest = append(rest, record)
		}
	}
	return rest
}

func (d *digests) tickIfUnchanged(record api.Record, matched map[string]bool) bool {
	isPlain := record.JSON != "" && record.Problem == "" && !record.Deleted && !record.Garbled
	if !isPlain {
		return false
	}
	record.JSON = d.privacy.scrub(record.JSON, matched)
	digest := digestOf(record)
	_, isMarked := slices.BinarySearch(d.marked, digest)
	return !isMarked && d.tick(digest)
}

// tick notes that the sweep has listed the record of the row with a digest. It is false if there was no such row.
func (d *digests) tick(digest int64) bool {
	if d == nil || digest == noDigest {
		return false
	}
	i, found := d.find(digest)
	if !found {
		return false
	}
	bit := uint64(1) << (i % 64)
	if before := d.listed[i/64].Or(bit); before&bit == 0 {
		d.ticked.Add(1)
	}
	return true
}

// bucketBits is how many of a digest's first bits make its bucket. A search of all would mostly wait for memory.
const bucketBits = 16

func bucketOf(digest int64) int64 { return digest>>(64-bucketBits) + 1<<(bucketBits-1) }

func bucketStarts(sorted []int64) []int32 {
	starts := make([]int32, 1<<bucketBits+1)
	for _, digest := range sorted {
		starts[bucketOf(digest)+1]++
	}
	for i := 1; i < len(starts); i++ {
		starts[i] += starts[i-1]
	}
	return starts
}

// find gives a digest's place in sorted.
func (d *digests) find(digest int64) (i int, found bool) {
	bucket := bucketOf(digest)
	from, to := d.starts[bucket], d.starts[bucket+1]
	i, found = slices.BinarySearch(d.sorted[from:to], digest)
	return int(from) + i, found
}

// listedAll reports whether the table had the given number of rows, and the sweep has listed each of them.
func (d *digests) listedAll(rows int64) bool {
	return d != nil && rows < maxDigests && int64(len(d.sorted)) == rows && d.ticked.Load() == rows
}
