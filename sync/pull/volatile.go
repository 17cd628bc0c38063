package pull

import (
	"context"
	"fmt"
	"slices"

	"github.com/apimirror/apimirror/api"
	"github.com/apimirror/apimirror/schema/pg"
	"github.com/apimirror/apimirror/sync/finding"
	"github.com/apimirror/apimirror/sync/rules"
)

// maxWatchedLists bounds the search for witnesses.
const maxWatchedLists = 8

// witnesses counts the records that showed each change, by path and kind.
type witnesses map[api.Change]int

// watch reads twice more. A value counts if it differs each time, and an order if it differs at all.
func (r *Reader) watch(ctx context.Context, first []api.Record, again rereader, suspects []api.Change) witnesses {
	seen := witnesses{}
	second, err := again(ctx)
	earlier := r.changesBetween(first, second)
	if err != nil || !worthAThirdRead(suspects, earlier) {
		return seen
	}
	third, _ := again(ctx) // with none, no value has differed each time
	later := r.changesBetween(second, third)
	for _, record := range first {
		for _, change := range suspects {
			inEarlier := slices.Contains(earlier[record.Key], change)
			inLater := slices.Contains(later[record.Key], change)
			eachTime := inEarlier && inLater
			reordered := change.Kind == api.Order && (inEarlier || inLater)
			if eachTime || reordered {
				seen[change]++
			}
		}
	}
	return seen
}

// worthAThirdRead is true if the second one showed a suspect. An order always is: a short array may repeat it by chance.
func worthAThirdRead(suspects []api.Change, second map[string][]api.Change) bool {
	for _, suspect := range suspects {
		if suspect.Kind == api.Order {
			return true
		}
		for _, changes := range second {
			if slices.Contains(changes, suspect) {
				return true
			}
		}
	}
	return false
}

// changesBetween compares the records that two reads gave with the same update time.
func (r *Reader) changesBetween(before, after []api.Record) map[string][]api.Change {
	byKey := map[string]api.Record{}
	for _, record := range before {
		byKey[record.Key] = record
	}
	changes := map[string][]api.Change{}
	for _, record := range after {
		old := byKey[record.Key]
		if old.JSON != "" && record.JSON != "" && old.Stamp.Equal(record.Stamp) {
			changes[record.Key] = api.Compare(old.JSON, record.JSON, r.resource.Dialect.Record.Volatile...)
		}
	}
	return changes
}

func (r *Reader) testVolatile(ctx context.Context, quirks *rules.Quirks, suspects []api.Change, first []api.Record, again rereader) error {
	if len(suspects) == 0 {
		return nil
	}
	seen := r.watch(ctx, first, again, suspects)
	tooFew := slices.ContainsFunc(suspects, func(c api.Change) bool { return seen[c] > 0 && seen[c] < minWitnesses })
	if tooFew {
		for change, n := range r.watchFirstPages(ctx, first[0].Key, suspects) {
			seen[change] = max(seen[change], n)
		}
	}
	for _, change := range suspects {
		if err := r.conclude(ctx, quirks, change, seen[change]); err != nil {
			return err
		}
	}
	return nil
}

// watchFirstPages looks for more witnesses at the start of the list that has a key, and then of others: nested lists may
// all be too short to have enough.
func (r *Reader) watchFirstPages(ctx context.Context, key string, suspects []api.Change) witnesses {
	seen := witnesses{}
	isUnproven := func(c api.Change) bool { return seen[c] < minWitnesses }
	lists := 0
	for _, s := range r.someStreams(ctx, key) {
		for _, query := range s.Queries() {
			if lists == maxWatchedLists || !slices.ContainsFunc(suspects, isUnproven) {
				return seen
			}
			lists++
			page, err := s.firstPage(ctx, query)
			if err != nil || len(page.Records) == 0 {
				continue
			}
			for change, n := range r.watch(ctx, page.Records, page.Again, suspects) {
				seen[change] += n
			}
		}
	}
	return seen
}

// someStreams gives the stream that has a key, and those of the table's first rows. It leaves out any that cannot be read.
func (r *Reader) someStreams(ctx context.Context, key string) (streams []*Stream) {
	others, _ := r.table.KeysAfter(ctx, "", maxWatchedLists) // without them there are only fewer witnesses
	for _, key := range append([]string{key}, others...) {
		s, err := r.StreamOf(ctx, key)
		if err != nil || s.lacking > 0 {
			continue
		}
		if !slices.ContainsFunc(streams, func(known *Stream) bool { return known.scope == s.scope }) {
			streams = append(streams, s)
		}
	}
	return streams
}

// quirkWords has the finding for each kind of change that can be habitual. Its text takes the path and the resource.
var quirkWords = map[api.ChangeKind]finding.Finding{
	api.AllValues: {
		Kind: volatileField,
		Text: "the field %s of %s differs on every read, so a difference in it alone is no change",
		Fix:  "if its old values are of no use, add it to `exclude`",
	},
	api.URLQueries: {
		Kind: signedField,
		Text: "the URLs in the field %s of %s get a new query on every read, so a difference in that alone is no change",
		Fix:  "nothing: other changes to the field still count",
	},
	api.Order: {
		Kind: unorderedField,
		Text: "the values of %s in %s come in a changing order, so their order alone is no change",
		Fix:  "nothing: other changes to them still count",
	},
}

// conclude stores what a test showed. A change that was habitual stays so while any record shows it.
func (r *Reader) conclude(ctx context.Context, quirks *rules.Quirks, change api.Change, witnesses int) error {
	f := quirkWords[change.Kind]
	f.Subject = change.Path
	f.Text = fmt.Sprintf(f.Text, change.Path, r.resource.Name)
	known := slices.Contains(quirks.Habitual, change)
	if known && witnesses == 0 {
		quirks.Habitual = slices.DeleteFunc(quirks.Habitual, func(other api.Change) bool { return other == change })
		return r.store.DB.Do(ctx, pg.Volatile, func(tx pg.Tx) error { return finding.Clear(tx, r.resource.Name, f.Kind, f.Subject) })
	}
	if known || witnesses < minWitnesses {
		return nil
	}
	if added, err := r.addHabitual(ctx, quirks, change); err != nil || !added {
		return err
	}
	return r.note(ctx, f)
}

// addHabitual refuses the values that an action's condition depends on.
func (r *Reader) addHabitual(ctx context.Context, quirks *rules.Quirks, change api.Change) (added bool, err error) {
	if change.Kind != api.Order {
		if used, err := r.table.UsedByCondition(ctx, change.Path); err != nil || used {
			return false, err
		}
	}
	quirks.Habitual = append(quirks.Habitual, change)
	return true, nil
}

// recallHabitual passes over the findings of other kinds.
func (r *Reader) recallHabitual(ctx context.Context, quirks *rules.Quirks, f finding.Finding) error {
	for kind, words := range quirkWords {
		if words.Kind == f.Kind {
			_, err := r.addHabitual(ctx, quirks, api.Change{Path: f.Subject, Kind: kind})
			return err
		}
	}
	return nil
}
