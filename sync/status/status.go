package status

import (
	"time"

	"github.com/lib/pq"

	"github.com/apimirror/apimirror/schema/pg"
	"github.com/apimirror/apimirror/sync/budget"
	"github.com/apimirror/apimirror/sync/jobs"
)

// Status is the state of a mirror.
type Status struct {
	At        time.Time     `json:"at"`
	Daemons   int           `json:"daemons"`
	Resources []Resource    `json:"resources"`
	Actions   []Action      `json:"actions"`
	Accounts  *Accounts     `json:"accounts,omitempty"`
	Spent     *budget.Usage `json:"spent,omitempty"`
	// Problems need an operator. Notices deserve a look, but may be as intended.
	Problems []Problem `json:"problems"`
	Notices  []Problem `json:"notices"`
	Failures []Failure `json:"failures"`
	// MoreFailures counts the records and lists with an error that Failures has no room for.
	MoreFailures int64    `json:"more_failures"`
	Changes      []Change `json:"changes"`
	// Explained holds the problems that only follow from one with the whole API. They are not shown, but are not over.
	Explained []Problem `json:"-"`

	webhooks webhooks
	api      apiState
	launch   jobs.Launch
}

// Resource is one table's state.
type Resource struct {
	Name       string  `db:"resource" json:"resource"`
	Rows       int64   `json:"rows"`
	FreshAsOf  pg.Time `db:"fresh_as_of" json:"fresh_as_of"`
	Dirty      int64   `json:"dirty"`
	Failed     int64   `json:"failed"`
	Held       int64   `json:"held"`
	LoadedAt   pg.Time `db:"loaded_at" json:"loaded_at"`
	AuditedAt  pg.Time `db:"audited_at" json:"audited_at"`
	SweepRead  *int64  `db:"sweep_read" json:"sweep_read"`             // nil unless a sweep is unfinished
	SweepTotal int64   `db:"sweep_total" json:"sweep_total,omitempty"` // the provider's count, if it gives one
	SweepBegan pg.Time `db:"sweep_began" json:"-"`
	Misfits    int64   `json:"misfits"`
	Overflow   bool    `db:"fields_without_column" json:"fields_without_column"`
	Error      *string `json:"error"`

	FailedTasks int64 `db:"failed_tasks" json:"-"` // the part of Failed that is not records
	// FailedLists leaves out those of accounts that are paused or in trouble, which explains them.
	FailedLists int64 `db:"failed_lists" json:"-"`

	Erring     int64          `json:"-"` // records and lists whose last read had an error
	Hidden     int64          `json:"-"` // the held deletes that a new path or filter has caused
	HeldOlder  int64          `db:"held_older" json:"-"`
	Sweeping   bool           `json:"sweeping"`           // a living process holds the sweep
	StaleAfter float64        `db:"stale_after" json:"-"` // in seconds, and 0 if nothing is scheduled
	Stale      bool           `json:"-"`
	Rejected   bool           `json:"-"`
	Stuck      bool           `json:"-"` // a job has failed several times running
	Unmatched  pq.StringArray `json:"-"`
	BrokenPins pq.StringArray `db:"broken_pins" json:"-"`
}

// Action is one action's state.
type Action struct {
	Name     string `json:"name"`
	Resource string `json:"resource"`
	Pending  int64  `json:"pending"`
	Failed   int64  `json:"failed"`
	Error    string `json:"error,omitempty"` // of its condition
	Cause    string `json:"cause,omitempty"` // of a failed call
}

// Failure is a record or a list whose last read had an error. FailedAt is set once it has no retries left.
type Failure struct {
	Resource string  `json:"resource"`
	ID       string  `json:"id"` // of a list, its scope
	List     bool    `json:"list"`
	Attempts int     `json:"attempts"`
	Error    string  `json:"error"`
	FailedAt pg.Time `db:"failed_at" json:"failed_at"`
}

// Change counts the rows that one source found changed in one hour.
type Change struct {
	Resource string    `json:"resource"`
	Hour     time.Time `json:"hour"`
	Source   string    `json:"source"`
	Rows     int64     `json:"rows"`
}

type webhooks struct {
	Forged int64
	// Unannounced counts the changes that polls and the feed have found since the last delivery, if that is over an hour ago.
	Unannounced int64
}

// apiState is how the API as a whole treats the living processes, and the pause that it last announced to any.
type apiState struct {
	Rejected, Silent string
	Since, Until     pg.Time // of the pause
	Pause            string  // its words
}

func (a apiState) pauseLength() time.Duration {
	return a.Until.Sub(a.Since.Time).Truncate(5 * time.Second)
}
