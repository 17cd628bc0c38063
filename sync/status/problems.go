package status

import (
	"fmt"
	"strings"
	"time"

	"github.com/apimirror/apimirror/api/transport"
	"github.com/apimirror/apimirror/sync/finding"
)

// Problem is something that an operator should know, and what to do about it. Its kind is also that of its alert.
type Problem struct {
	Kind     string   `json:"kind"`
	Resource string   `json:"resource"`
	Action   string   `json:"action,omitempty"`
	Accounts []string `json:"-"` // that have it
	Text     string   `json:"text"`
	Fix      string   `json:"fix"`
}

const (
	minForged      = 5
	minUnannounced = 20
	// minShownPause leaves out the pauses that are part of keeping to a rate.
	minShownPause = 10 * time.Second
)

const waitFix = "wait: nothing is lost; if it happens often, poll less often or lower api.max_rps"

// diagnose turns the figures into problems and notices. A new kind needs only a case in this file.
func (s *Status) diagnose(findings []finding.Finding) {
	s.diagnoseAPI()
	s.diagnoseAccounts()
	outage := s.api.Rejected != "" || s.api.Silent != "" || s.api.pauseLength() > transport.Patience
	for _, r := range s.Resources {
		s.diagnoseReads(r, outage)
		s.diagnoseRecords(r)
		s.diagnoseColumns(r)
	}
	for _, a := range s.Actions {
		s.diagnoseAction(a)
	}
	s.diagnoseWebhooks()
	for _, f := range findings {
		list := &s.Notices
		if f.Problem {
			list = &s.Problems
		}
		s.add(list, f.Kind, f.Resource, f.Text, f.Fix)
	}
}

func (s *Status) add(list *[]Problem, kind, resource, text, fix string) {
	*list = append(*list, Problem{Kind: kind, Resource: resource, Text: text, Fix: s.fitCommands(fix)})
}

func (s *Status) diagnoseAPI() {
	var rejected []string // known from the jobs too, since a command from cron is no longer alive
	for _, r := range s.Resources {
		if r.Rejected {
			rejected = append(rejected, r.Name)
		}
	}
	renew := "renew APIMIRROR_API_TOKEN, or the secret that `auth` calls for, then " + s.howToReload()
	if s.api.Rejected != "" {
		s.add(&s.Problems, "token_rejected", "", "nothing can be read: "+s.api.Rejected, renew)
	} else if len(rejected) > 0 {
		s.add(&s.Problems, "token_rejected", "", "the API rejects the credentials for "+SomeOf(rejected), renew)
	}
	if s.api.Silent != "" {
		s.add(&s.Problems, "api_silent", "", s.api.Silent,
			"look at the network and the provider's status page, and run `apimirror check`; reading goes on when it answers")
	}
	if length := s.api.pauseLength(); length > transport.Patience {
		s.add(&s.Problems, "api_paused", "", "requests are "+s.api.Pause, waitFix)
	} else if length >= minShownPause {
		s.add(&s.Notices, "api_paused", "", "requests are "+s.api.Pause, waitFix)
	}
}

// diagnoseReads says nothing aloud during an outage of the whole API, which explains it all.
func (s *Status) diagnoseReads(r Resource, outage bool) {
	cause, fix := "the daemon has not caught up", "run `apimirror check`"
	if s.Daemons == 0 {
		cause, fix = "no daemon is running", "run `apimirror sync`, or start the daemon with "+s.howToStart()
	}
	if r.Error != nil {
		cause = *r.Error
	}
	explained := outage || r.Rejected
	list := &s.Problems
	if explained {
		list = &s.Explained
	}
	switch {
	case r.Stale:
		s.add(list, "stale", r.Name, r.Name+" is not being kept up to date: "+cause, fix)
	case r.Stuck:
		s.add(list, "job_failing", r.Name, "work on "+r.Name+" keeps failing: "+cause, "run `apimirror check`")
	}
	if r.LoadedAt.IsZero() {
		s.add(&s.Notices, "not_loaded", r.Name, "the first load of "+r.Name+" has not finished", "wait for the daemon, or run `apimirror sync`")
	}
	if r.Error != nil && !r.Stale && !r.Stuck && !explained {
		s.add(&s.Notices, "retrying", r.Name, r.Name+": "+cause, "if it lasts, run `apimirror check`")
	}
}

func (s *Status) diagnoseRecords(r Resource) {
	// A record whose older version is held counts as both failed and held.
	failedRecords := max(0, r.Failed-r.FailedTasks-r.HeldOlder)
	if failedRecords+r.FailedLists > 0 {
		s.add(&s.Problems, "failed_records", r.Name,
			fmt.Sprintf("%s of %s failed, and will be tried hourly", RecordsAndLists(failedRecords, r.FailedLists), r.Name),
			"mend the cause, which the status lists under the latest errors, then run `apimirror retry "+r.Name+"`")
	}
	if vanished := r.Held - r.HeldOlder - r.Hidden; vanished > 0 {
		s.add(&s.Problems, "held_deletes", r.Name,
			fmt.Sprintf("%s of %s vanished with no event, which is too many to delete unasked", Count(vanished, "record"), r.Name),
			"if the account and its permissions are right, run `apimirror resync "+r.Name+" --accept-deletes`")
	}
	if r.HeldOlder > 0 {
		s.add(&s.Problems, "held_older", r.Name,
			fmt.Sprintf("the provider has older versions of %s of %s than the mirror", Count(r.HeldOlder, "record"), r.Name),
			"if the provider restored a backup, run `apimirror resync "+r.Name+" --accept-older`")
	}
}

func (s *Status) diagnoseColumns(r Resource) {
	if len(r.Unmatched) > 0 {
		s.add(&s.Notices, "unmatched_path", r.Name,
			fmt.Sprintf("no record of %s has had the excluded or hashed path %s", r.Name, strings.Join(r.Unmatched, ", ")),
			"check the spelling in resources."+r.Name+": a misspelt path hides nothing")
	}
	if r.Misfits > 0 {
		s.add(&s.Notices, "broken_pin", r.Name,
			fmt.Sprintf("in %s of %s a value does not fit the pin of %s, which is NULL there", Count(r.Misfits, "record"), r.Name, strings.Join(r.BrokenPins, ", ")),
			"the values are in _raw; change the pin in resources."+r.Name+".columns")
	}
	if r.Overflow {
		s.add(&s.Notices, "too_many_fields", r.Name,
			r.Name+" has more fields than a table has columns, and the rest are in _raw only",
			"pin the ones that you need in resources."+r.Name+".columns")
	}
}

func (s *Status) diagnoseAction(a Action) {
	add := func(kind, text, fix string) {
		s.Problems = append(s.Problems, Problem{Kind: kind, Resource: a.Resource, Action: a.Name, Text: text, Fix: s.fitCommands(fix)})
	}
	if a.Failed > 0 {
		add("failed_calls", fmt.Sprintf("the action %s has failed %s: %s", a.Name, Count(a.Failed, "call"), a.Cause),
			"mend the receiver, then run `apimirror retry "+a.Resource+"`")
	}
	if a.Error != "" {
		add("broken_condition", fmt.Sprintf("the action %s cannot run, and its calls wait: %s", a.Name, a.Error),
			"correct `when`, try it with `apimirror action "+a.Name+"`, and restart")
	}
}

func (s *Status) diagnoseWebhooks() {
	if s.webhooks.Forged >= minForged {
		s.add(&s.Problems, "bad_signatures", "",
			fmt.Sprintf("the last %d webhooks had a bad signature or timestamp", s.webhooks.Forged),
			"put the provider's secret in APIMIRROR_WEBHOOK_SECRETS, check the clock, then "+s.howToReload())
	}
	if s.webhooks.Unannounced >= minUnannounced {
		s.add(&s.Problems, "webhooks_silent", "",
			fmt.Sprintf("no webhook has come for over an hour, while polls and the feed found %d changes", s.webhooks.Unannounced),
			"enable the endpoint at the provider, then run `apimirror resync`")
	}
}
