package rabbit

import (
	"sync"
	"time"

	"github.com/gapless/gapless/internal/store"
)

// Status says which queues a node cannot consume. The zero value has none.
type Status struct{ failures sync.Map }

// failed reports whether that is news.
func (s *Status) failed(queue string, cause error) bool {
	_, known := s.failures.LoadOrStore(queue, store.Failure{Queue: queue, Since: time.Now(), Cause: cause.Error()})
	return !known
}

func (s *Status) recovered(queue string) { s.failures.Delete(queue) }

// Failures lists them.
func (s *Status) Failures() (failures []store.Failure) {
	for _, failure := range s.failures.Range {
		failures = append(failures, failure.(store.Failure)) //nolint:forcetypeassert // failed stores nothing else
	}
	return failures
}
