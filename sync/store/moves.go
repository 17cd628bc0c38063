package store

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/apimirror/apimirror/api"
	"github.com/apimirror/apimirror/schema/pg"
	"github.com/apimirror/apimirror/sync/jobs"
	"github.com/apimirror/apimirror/sync/rules"
)

// A nested record that moves to another parent gets another key, and the mirror sees two changes, in either order.
//
//   - The new row comes first. It finds the old one, its twin, and marks that. If the twin then turns out to be gone, it
//     leaves with no call.
//   - The old row goes first. Its delete calls are held until the other parents' lists have been read. If one of them
//     brings the record, its twin is the tombstone, and the calls are dropped.
//
// Either way, a condition takes the twin for the record's earlier version.

// twin is a row or a tombstone with the same id as a new row's, under another parent.
type twin struct {
	Key     string // of the new row
	Twin    string
	Raw     string
	Stamp   pg.Time
	Buried  bool
	differs bool // in content
}

// twinsByKey holds each new row's twins, the latest version last. A record that has moved twice may have left two.
type twinsByKey map[string][]twin

// former is the key of a record's earlier version. The same content under two parents is no sign of a move, since a
// member of one team may join another.
func (all twinsByKey) former(key string) string {
	twins := all[key]
	if len(twins) == 0 || !twins[len(twins)-1].differs {
		return ""
	}
	return twins[len(twins)-1].Twin
}

// MoveWait is the longest that a delete call is held, should the other lists never be read.
const MoveWait = 48 * time.Hour

// maxTwins bounds the rows that one record may have left behind. An id with more twins repeats.
const maxTwins = 4

// twinsSQL takes the resource, some keys, and what each would be sought as.
func (d *definition) twinsSQL() string {
	return fmt.Sprintf(`
		select u.key, other.twin, other.raw, other.stamp, other.buried from unnest($2::text[], $3::text[]) u (key, sought), lateral (
			(select %[1]s as twin, o._raw::text as raw, false as buried, o.updated_at as stamp from %[2]s o where %[3]s and %[1]s <> u.key)
			union all
			(select key, raw::text, true, stamp from tombstones
			where resource = $1 and sought = u.sought collate "C" and key <> u.key collate "C" and raw is not null and gone_at > $4)
			limit %[4]d) other
		order by other.stamp, other.buried desc`,
		d.Key("o"), d.Main.Table, d.HasID("o", d.AccountIn("u.key"), d.IDIn("u.key")), maxTwins)
}

func (x *txn) twinsOf(keys []string) (twins []twin, err error) {
	err = x.Select(&twins, x.twinsSQL(), x.Name, pg.Strings(keys), pg.Texts(keys, x.sought), pg.At(x.now.Add(-MoveWait)))
	return twins, err
}

// lookUpElsewhere finds, for the records that are back under a parent which they had left, the versions that they had meanwhile.
func (x *txn) lookUpElsewhere(absent []*rules.Facts) error {
	back := map[string]*rules.Facts{}
	for _, f := range absent {
		if x.Parent != "" && f.Tombstone != nil && f.Storable() {
			back[f.Key] = f
		}
	}
	if len(back) == 0 {
		return nil
	}
	if repeat, err := x.idsRepeat(); repeat || err != nil {
		return err
	}
	twins, err := x.twinsOf(slices.Collect(maps.Keys(back)))
	for _, t := range twins {
		if f := back[t.Key]; !createdApart(t.Raw, f.JSON) {
			f.Tombstone.Elsewhere = api.Later(f.Tombstone.Elsewhere, t.Stamp.Time)
		}
	}
	return err
}

// idsRepeatSQL takes the columns of an id, a row's key and the table. One or two repeats among many ids are rows that a
// move has left behind.
const idsRepeatSQL = `
	select count(*) filter (where n > 1) >= least(3, greatest(1, count(*) / 3.0)) from (
		select count(*) as n from (select %[1]s, %[2]s as key from %[3]s t order by %[1]s limit 1000) sample
		where not exists (select from marks where resource = $1 and key = sample.key collate "C" and has_twin offset 0)
		group by %[1]s) ids`

// idsRepeat reports whether each parent numbers its own records, or they belong to several. Then an id shows no move.
// It goes by a sample, without the rows that may be moving just now.
func (x *txn) idsRepeat() (repeat bool, err error) {
	id := "id"
	if x.Accounts {
		id = "id, _account"
	}
	err = x.Get(&repeat, fmt.Sprintf(idsRepeatSQL, id, x.Key("t"), x.Main.Table), x.Name)
	return repeat, err
}

// sought is what a record is looked for as under other parents: its key without the ancestors.
func (d *definition) sought(key string) string {
	_, id := api.SplitKey(key, d.depth)
	return AccountScope(d.accountOf(key)).Key(id)
}

// findMoves looks for the twins of a batch's new rows, and decides which of its removals may be moves.
func (x *txn) findMoves(p *plan, origin Origin) error {
	if x.Parent == "" || origin.Source == rules.Load {
		return nil
	}
	if err := x.findTwins(p); err != nil {
		return err
	}
	if len(p.twins) == 0 && !slices.ContainsFunc(p.removals, x.mayHaveMoved) {
		return nil
	}
	repeat, err := x.idsRepeat()
	if repeat || err != nil {
		p.twins = nil
		return err
	}
	left := p.twinKeys(false)
	for i, d := range p.removals {
		if _, isTwin := slices.BinarySearch(left, d.Key); isTwin && !isCalledDeleted(d) { // both halves are in this batch
			d.Moved = true
		}
		p.removals[i].MayHaveMoved = x.mayHaveMoved(d)
	}
	return nil
}

func (x *txn) findTwins(p *plan) error {
	var keys []string
	records := map[string]string{}
	for _, d := range p.writes {
		if d.Row == nil {
			keys = append(keys, d.Key)
			records[d.Key] = d.JSON
		}
	}
	if len(keys) == 0 {
		return nil
	}
	twins, err := x.twinsOf(keys)
	p.twins = twinsByKey{}
	for _, t := range twins {
		if record := records[t.Key]; !createdApart(t.Raw, record) {
			t.differs = len(api.Compare(t.Raw, record)) > 0
			p.twins[t.Key] = append(p.twins[t.Key], t)
		}
	}
	return err
}

// isCalledDeleted is true if the provider has said so of this very record.
func isCalledDeleted(d rules.Decision) bool { return d.Deleted || !d.DeletedAt().IsZero() }

// hasMoved is true for the removal of a row whose record is known to be under another parent.
func hasMoved(d rules.Decision) bool {
	hasTwin := d.Mark != nil && d.Mark.HasTwin
	return d.Remove && (d.Moved || hasTwin && !isCalledDeleted(d))
}

// mayHaveMoved is true for a removal that shows only that the record has left its parent.
func (x *txn) mayHaveMoved(d rules.Decision) bool {
	resource := x.table.Resource
	isGoneEverywhere := !d.Orphan && resource.CanGet() && !resource.GetNamesParent()
	return d.Row != nil && !isCalledDeleted(d) && !hasMoved(d) && !isGoneEverywhere
}

// twinKeys lists the twins that are buried, or those that are not.
func (p *plan) twinKeys(buried bool) (keys []string) {
	for _, twins := range p.twins {
		for _, t := range twins {
			if t.Buried == buried {
				keys = append(keys, t.Twin)
			}
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// followMoves marks the rows that may have been left, and drops the calls for the records that have turned up.
func (x *txn) followMoves(p *plan, origin Origin) error {
	if left := p.twinKeys(false); len(left) > 0 {
		p.marked = true
		if err := x.markTwins(left, cmp.Or(origin.Source, rules.Poll)); err != nil {
			return err
		}
	}
	found := p.twinKeys(true)
	if len(found) == 0 {
		return nil
	}
	if err := x.run("update tombstones set sought = null where resource = $1 and key = any($2::text[])", x.Name, pg.Strings(found)); err != nil {
		return err
	}
	return x.table.store.Calls.DropHeld(x.Tx, x.Name, found)
}

// markTwins has them read again. Where a call depends on it, that goes on for an overlap, since the old list may lag.
func (x *txn) markTwins(keys []string, source rules.Source) error {
	marks := make([]newMark, len(keys))
	for i, key := range keys {
		marks[i] = newMark{Resource: x.Name, Key: key, Source: source, Lane: rules.Soon, Doubt: rules.DoubtMissing}
		if len(x.actions) > 0 {
			marks[i].ChangeAt = x.providerNow()
		}
	}
	if err := x.raiseMarks(marks); err != nil {
		return err
	}
	return x.run("update marks set has_twin = true where resource = $1 and key = any($2::text[])", x.Name, pg.Strings(keys))
}

// The lists of a few parents are read at once for a held call. More of them rest between two such reads, so that frequent
// deletes cost a request every ten seconds at most. Very many are left to the polls and the audit.
const (
	fewStreams    = 20
	restPerStream = 10 * time.Second
	manyStreams   = 5000
)

var wantSiblingsSQL = `
	with siblings as materialized (
		select s.*, count(*) over (partition by resource, account) as n
		from unnest($1::text[]) r (name), unnest($6::text[]) a (name), lateral (
			select resource, scope, account, read_at from streams
			where resource = r.name collate "C" and account = a.name collate "C" and resource <> '' and scope <> '' and swept_at is not null limit $7) s
	)` + wantSQL(`
		select `+wishColumns+`, greatest(now(), read_at + greatest(n - $8, 0) * $9 * interval '1 ms') as due_at,
			now() + $10 * interval '1 ms' as again_at
		from siblings s where n < $7`)

// wantSiblings asks for the lists in which some removed records may turn up, and for those which may have their new parents.
// A list that is read at once may come from a lagging replica, so it is read again.
func (x *txn) wantSiblings(held []rules.Decision) error {
	accounts := map[string]bool{}
	for _, d := range held {
		accounts[x.accountOf(d.Key)] = true
	}
	resources := append(x.Ancestors(), x.Name)
	if !x.Accounts {
		if err := jobs.RequestIn(x.Tx, jobs.Job{Resource: resources[0], Kind: jobs.Poll}); err != nil {
			return err
		}
	}
	return x.run(wantSiblingsSQL, pg.Strings(resources), string(PollTask), string(rules.Poll), int(ForPoll), true,
		pg.Strings(slices.Collect(maps.Keys(accounts))), manyStreams, fewStreams, restPerStream.Milliseconds(),
		rules.ReplicaWait(x.table.store.Overlap).Milliseconds())
}
