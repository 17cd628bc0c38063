package verify

import (
	"github.com/lib/pq"

	"github.com/apimirror/apimirror/schema/pg"
)

// Verdict is what verify says about one resource.
type Verdict string

// The verdicts.
const (
	Equal     Verdict = "equal"
	Differs   Verdict = "differs"
	NotProven Verdict = "not proven"
)

// How a record can differ.
const (
	Missing  = "missing"  // the provider has it, and the mirror does not
	Extra    = "extra"    // the mirror has it, and the provider does not
	Stale    = "stale"    // the provider has a newer version
	Altered  = "altered"  // the same or an older version, with other content
	Unlisted = "unlisted" // the list lacks it, but its GET does not say that it is gone
)

// unread is the kind of a record that a thin list names, and whose GET fails. It is reported as a doubt, and not as a
// difference: its row may well be right.
const unread = "unread"

// belowLost is the kind of a row that cannot be asked for, since the row of an ancestor is lost. Its note names that
// ancestor's resource. It is reported as a doubt too.
const belowLost = "below a lost row"

// Difference is a record that the mirror does not have as the provider does. It holds no value of the record.
type Difference struct {
	Key    string         `json:"id"`
	Kind   string         `json:"kind"`
	Fields pq.StringArray `json:"fields,omitempty"`
	Note   string         `json:"note,omitempty"`

	Address string  `json:"-"`
	Stamp   pg.Time `json:"-"`
	Certain bool    `json:"-"` // no change in flight can explain it
}

// Result is one resource's outcome.
type Result struct {
	Resource string  `json:"resource"`
	Verdict  Verdict `json:"verdict"`
	Compared int64   `json:"compared"`
	Missing  int64   `json:"missing"`
	Extra    int64   `json:"extra"`
	Stale    int64   `json:"stale"`
	Altered  int64   `json:"altered"`
	Unlisted int64   `json:"unlisted"`
	// Doubts say why it is not proven, and Evidence what was asked.
	Doubts   []string `json:"doubts"`
	Evidence []string `json:"evidence"`
}

// Reported counts the records that have been named.
func (r *Result) Reported() int64 { return r.Missing + r.Extra + r.Stale + r.Altered + r.Unlisted }

func (r *Result) count(d Difference) {
	switch d.Kind {
	case Missing:
		r.Missing++
	case Extra:
		r.Extra++
	case Stale:
		r.Stale++
	case Altered:
		r.Altered++
	case Unlisted:
		r.Unlisted++
	}
}

func (r *Result) conclude() {
	if r.Unlisted > 0 {
		r.Doubts = append(r.Doubts, "the list lacks rows that are not gone by their GET: a filter or a cap hides them, or they need record.deleted, get.gone or get.archived")
	}
	switch {
	case r.Reported() > r.Unlisted:
		r.Verdict = Differs
	case len(r.Doubts) > 0:
		r.Verdict = NotProven
	default:
		r.Verdict = Equal
	}
}
