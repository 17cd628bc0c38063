package e2e

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// What an action fires on.
const (
	onMatch  = "match"
	onChange = "change"
	onDelete = "delete"
)

var triggers = []string{onMatch, onChange, onDelete}

// watchedAction is one of a forest's actions, with the calls that it has made.
type watchedAction struct {
	name, table, trigger string
	receiver             *receiver
	// since is a time by which it was in force, or zero. What happens afterwards has to be called.
	since time.Time
}

func (a *watchedAction) settings() string {
	if a.trigger == onMatch {
		return whenPaid
	}
	return fmt.Sprintf("on = %q", a.trigger)
}

func (f *forest) addAction(table, trigger string) {
	name := fmt.Sprintf("%s_%s_%d", table, trigger, len(f.actions))
	f.actions = append(f.actions, &watchedAction{name: name, table: table, trigger: trigger, receiver: f.receiver()})
}

// startActions notes that the new ones are in force. A record's time may be rounded down to a second before that.
func (f *forest) startActions() {
	for _, action := range f.actions {
		if action.since.IsZero() {
			action.since = time.Now().Add(time.Second)
		}
	}
}

// receivedCall is a call, however often it was delivered.
type receivedCall struct {
	place
	owner string // as the record in it says
}

func (a *watchedAction) calls() (calls []receivedCall) {
	seen := map[string]bool{}
	for _, post := range a.receiver.all() {
		id := post.header.Get("Webhook-Id")
		if seen[id] {
			continue
		}
		seen[id] = true
		body := gjson.Parse(post.body)
		at := place{body.Get("account").Str, strings.Split(body.Get("id").String(), "/")}
		calls = append(calls, receivedCall{at, body.Get("record.owner").Str})
	}
	return calls
}

func (f *forest) countCalls() (n int) {
	for _, action := range f.actions {
		n += len(action.calls())
	}
	return n
}

// callsAreTrue checks that each call had a cause in its own account, and that no move has made a task match again.
func (f *forest) callsAreTrue() {
	for _, action := range f.actions {
		called := map[string]bool{}
		for _, call := range action.calls() {
			if !f.hadCause(action, call) || call.owner != call.account {
				f.Errorf("%s made a false call for %s%s", action.name, call.row(), f.story(call.place))
			}
			if action.trigger == onMatch && call.isAlwaysPaid() && called[call.record()] {
				f.Errorf("%s made a second call for %s%s", action.name, call.row(), f.story(call.place))
			}
			called[call.record()] = true
		}
	}
}

func (f *forest) hadCause(action *watchedAction, call receivedCall) bool {
	// A signed URL does differ at each read. That counts as a change until one page has shown it in three records.
	if action.trigger == onChange && f.deviations().SignedURL {
		return true
	}
	return !f.past.first[action.trigger][call.record()].IsZero()
}

// missedCalls lists the calls that are owed and have not come.
func (f *forest) missedCalls() any {
	var missed []string
	for _, action := range f.actions {
		calls := action.calls()
		for _, at := range f.causes(action) {
			isOwed := at.table() == action.table && f.past.first[action.trigger][at.record()].After(action.since)
			if isOwed && !slices.ContainsFunc(calls, func(call receivedCall) bool { return call.record() == at.record() }) {
				missed = append(missed, action.name+" for "+at.row()+f.story(at))
			}
		}
	}
	return strings.Join(missed, ", ")
}

// causes lists the records whose state the mirror cannot have missed: those whose rows are gone, or those that are there now.
func (f *forest) causes(action *watchedAction) (places []place) {
	if action.trigger == onDelete {
		var rows []string
		// A call that still waits when its record comes back is cancelled.
		f.must(f.db.Select(&rows, `
			select id from (select distinct on (id) * from public.writes order by id, seq desc) last
			where op = 'DELETE' and at > $1`, action.since))
		for _, row := range rows {
			account, key, _ := strings.Cut(row, " ")
			places = append(places, placeOf(account, key))
		}
		return places
	}
	for account, p := range f.providers {
		for key, record := range treeOf(p) {
			if action.trigger == onChange || gjson.GetBytes(record, "status").Str == "paid" {
				places = append(places, placeOf(account, key))
			}
		}
	}
	return places
}
