package admin

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/apimirror/apimirror/schema/pg"
	"github.com/apimirror/apimirror/sync/status"
)

// Describe says nothing, which makes this an unchecked collector: its series come and go with the database.
func (*server) Describe(chan<- *prometheus.Desc) {}

type metrics chan<- prometheus.Metric

func (m metrics) add(kind prometheus.ValueType, name, help string, value float64, labels prometheus.Labels) {
	m <- prometheus.MustNewConstMetric(prometheus.NewDesc("apimirror_"+name, help, nil, labels), kind, value)
}

func (m metrics) gauge(name, help string, value int64, labels prometheus.Labels) {
	m.add(prometheus.GaugeValue, name, help, float64(value), labels)
}

func (m metrics) counter(name, help string, value int64, labels prometheus.Labels) {
	m.add(prometheus.CounterValue, name, help, float64(value), labels)
}

func (m metrics) moment(name, help string, at pg.Time, labels prometheus.Labels) {
	if !at.IsZero() {
		m.gauge(name, help, at.Unix(), labels)
	}
}

// Collect gives this process's counters, and the mirror's status, which is the same on every replica.
func (s *server) Collect(out chan<- prometheus.Metric) {
	m := metrics(out)
	m.gauge("build_info", "The running version.", 1, prometheus.Labels{"version": s.version})
	m.counter("api_requests_total", "Requests that this process has sent to the API.", s.engine.Requests(), nil)
	if h := s.webhooks; h != nil {
		for result, n := range map[string]int64{"accepted": h.Accepted.Load(), "refused": h.Refused.Load(), "unavailable": h.Unavailable.Load()} {
			m.counter("webhooks_total", "Deliveries that this process has answered.", n, prometheus.Labels{"result": result})
		}
	}
	for _, name := range s.engine.Names() {
		table := s.engine.Store.Table(name)
		m.counter("rows_written_total", "Rows that this process has added or changed.", table.Added.Load()+table.Changed.Load(), prometheus.Labels{"resource": name})
	}
	var up int64
	if current := s.status(status.Query{}); current != nil {
		up = 1
		m.status(current)
	}
	m.gauge("database_up", "Whether the status could be read.", up, nil)
}

func (m metrics) status(s *status.Status) {
	for _, r := range s.Resources {
		labels := prometheus.Labels{"resource": r.Name}
		m.gauge("rows", "Live rows.", r.Rows, labels)
		m.gauge("dirty_records", "Records and lists that wait to be read.", r.Dirty, labels)
		m.gauge("failed_records", "Records and lists that have used up their retries.", r.Failed, labels)
		m.gauge("held_records", "Deletes and older versions that wait for an operator.", r.Held, labels)
		m.moment("fresh_as_of_timestamp_seconds", "Every change before this moment is in the table.", r.FreshAsOf, labels)
		m.moment("audited_timestamp_seconds", "When the last full read began.", r.AuditedAt, labels)
		if r.StaleAfter > 0 {
			m.gauge("stale_after_seconds", "How old the freshness may get with this resource's schedule.", int64(r.StaleAfter), labels)
		}
		if r.SweepRead != nil {
			m.gauge("sweep_read_records", "Records that the unfinished full read has seen.", *r.SweepRead, labels)
		}
	}
	for _, a := range s.Actions {
		labels := prometheus.Labels{"resource": a.Resource, "action": a.Name}
		m.gauge("pending_calls", "Calls that wait to be delivered.", a.Pending, labels)
		m.gauge("failed_calls", "Calls that have used up their retries.", a.Failed, labels)
	}
	if a := s.Accounts; a != nil {
		for state, n := range map[string]int64{"read": a.Total - a.Troubled - a.Paused, "troubled": a.Troubled, "paused": a.Paused} {
			m.gauge("accounts", "Accounts.", n, prometheus.Labels{"state": state})
		}
	}
	if spent := s.Spent; spent != nil {
		for lane, n := range map[string]int64{"hints": spent.Hints, "polls": spent.Polls, "sweeps": spent.Sweeps} {
			m.gauge("budget_spent_requests", "Requests that count against api.budget now.", n, prometheus.Labels{"for": lane})
		}
	}
	type series struct{ kind, resource string }
	problems := map[series]int64{}
	for _, p := range s.Problems {
		problems[series{p.Kind, p.Resource}]++
	}
	for key, n := range problems {
		m.gauge("problems", "Problems that need an operator.", n, prometheus.Labels{"kind": key.kind, "resource": key.resource})
	}
}
