package telemetry

import (
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// Metrics count what this node has done since it started. What the database holds is read at each scrape instead.
type Metrics struct {
	*prometheus.Registry
	// Submissions is by series and result, News by series and event, Calls by series, target, call and outcome, and
	// Requests by operation and status.
	Submissions, News *prometheus.CounterVec
	Calls, Requests   *prometheus.HistogramVec
	// Consuming is by queue.
	Consuming *prometheus.GaugeVec
	// MaxLabels is how many series, how many targets and how many sinks get a label of their own.
	MaxLabels int
	// SeriesLabels and TargetLabels are for the counters.
	SeriesLabels, TargetLabels *Labels
}

// Other is the label of all beyond MaxLabels. It is no valid name.
const Other = "(other)"

// Labels lets the first names that it meets be labels. It is safe for concurrent use.
type Labels struct {
	limit int
	mu    sync.Mutex
	names map[string]bool
}

// NewLabels returns one that has met none.
func NewLabels(limit int) *Labels { return &Labels{limit: limit, names: map[string]bool{}} }

// Of returns the name, or Other.
func (l *Labels) Of(name string) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.names[name] && len(l.names) >= l.limit {
		return Other
	}
	l.names[name] = true
	return name
}

// NewMetrics returns the metrics of one node.
func NewMetrics(maxLabels int) *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	with := promauto.With(registry)
	buckets := []float64{.005, .025, .1, .25, .5, 1, 2.5, 10, 60}
	return &Metrics{
		Registry: registry, MaxLabels: maxLabels, SeriesLabels: NewLabels(maxLabels), TargetLabels: NewLabels(maxLabels),
		Submissions: with.NewCounterVec(prometheus.CounterOpts{
			Name: "gapless_submissions_total", Help: "Submissions that this node has answered: new, repeat or refused.",
		}, []string{"series", "result"}),
		News: with.NewCounterVec(prometheus.CounterOpts{
			Name: "gapless_document_events_total", Help: "Documents that this node has made issued, held, voided and so on.",
		}, []string{"series", "event"}),
		Calls: with.NewHistogramVec(prometheus.HistogramOpts{
			Name: "gapless_target_call_seconds", Help: "This node's sends, lookups and revocations.", Buckets: buckets,
		}, []string{"series", "target", "call", "outcome"}),
		Consuming: with.NewGaugeVec(prometheus.GaugeOpts{
			Name: "gapless_intake_connected", Help: "1 while this node is subscribed to an intake queue.",
		}, []string{"queue"}),
		Requests: with.NewHistogramVec(prometheus.HistogramOpts{
			Name: "gapless_http_request_seconds", Help: "This node's API requests, their waits included.", Buckets: buckets,
		}, []string{"operation", "status"}),
	}
}
