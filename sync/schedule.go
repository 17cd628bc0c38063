package sync

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
)

// Schedule says when a job runs. It is nil for "off".
type Schedule cron.Schedule

// ParseSchedule reads a cron expression in UTC, a descriptor such as "@every 1m", or "off". It refuses what the library
// would take and then do something else with.
func ParseSchedule(text string) (Schedule, error) {
	if text == "off" {
		return nil, nil
	}
	zoned := strings.HasPrefix(text, "TZ=") || strings.HasPrefix(text, "CRON_TZ=")
	if zoned && !strings.Contains(text, " ") {
		return nil, errors.New("has a zone but no schedule")
	}
	if interval, ok := strings.CutPrefix(text, "@every "); ok {
		if d, err := time.ParseDuration(interval); err != nil || d < time.Second {
			return nil, fmt.Errorf(`%q needs a duration of at least a second, as in "@every 1m"`, text)
		}
	}
	spec := text
	if !zoned {
		spec = "CRON_TZ=UTC " + text
	}
	schedule, err := cron.ParseStandard(spec)
	if err != nil {
		return nil, fmt.Errorf(`%q is not a cron expression, "@every …" or "off": %w`, text, err)
	}
	if schedule.Next(time.Now()).IsZero() {
		return nil, fmt.Errorf("%q never comes", text)
	}
	return schedule, nil
}

// next is the zero time for a schedule that is off.
func next(schedule Schedule, after time.Time) time.Time {
	if schedule == nil {
		return time.Time{}
	}
	return schedule.Next(after)
}

// longestGap looks at enough runs to meet a night or a weekend.
func longestGap(schedule Schedule) (gap time.Duration) {
	at := next(schedule, time.Now())
	for end, i := at.AddDate(0, 0, 8), 0; !at.IsZero() && at.Before(end) && i < 12_000; i++ {
		following := schedule.Next(at)
		gap, at = max(gap, following.Sub(at)), following
		if _, regular := schedule.(cron.ConstantDelaySchedule); regular {
			break
		}
	}
	return gap
}

// staleAfter is how old a resource's freshness may get before it is a problem, or 0 if nothing is scheduled to renew it.
func (e *Engine) staleAfter(r Resource) time.Duration {
	gap := longestGap(r.Poll)
	if gap == 0 {
		gap = longestGap(r.Audit)
	}
	if gap == 0 {
		return 0
	}
	if e.Feed != nil {
		gap = max(gap, longestGap(e.config.Events))
	}
	return 2*e.config.Overlap + 2*gap + 5*time.Minute
}
