package main

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"time"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/test/torture/judge"
)

// order is one document that a producer wants, and what the producer was told about it.
type order struct {
	series, key, date string
	priority          client.Priority
	// The routes. One that has both is submitted twice at once.
	byHTTP, byQueue bool
	cancel          bool

	mu   sync.Mutex
	told judge.Order
	// doneAt is when all its requests had been acknowledged, and zero until then.
	doneAt time.Time
	// stored means that it has been read back since.
	stored bool
}

// cancelMark tells the target to take a document as it is. Otherwise a cancel could hit one that has failed, and the
// operator, by amending that, would rightly undo the cancel.
const cancelMark = "-c"

// sickHeadStart is how many of the first orders are the sick series', so that it has a backlog from the start.
const sickHeadStart = 100

func newOrder(random *rand.Rand, index int, firstDay time.Time, shops []string) *order {
	o := &order{series: plain, key: fmt.Sprint("order-", index)}
	o.priority = []client.Priority{client.Interactive, client.Normal, client.Normal, client.Bulk}[random.IntN(4)]
	route := random.IntN(10)
	o.byHTTP, o.byQueue = route < 7, route > 5
	switch share := random.IntN(100); {
	case share < 1 || index < sickHeadStart:
		o.series = sick
	case share < 2:
		o.series = ordered
	case share < 22:
		o.series = reuse
	case share < 52:
		o.series = shops[random.IntN(len(shops))]
	case share < 58:
		// A day passes every 500 orders, and some documents are a day late. Only HTTP tells of a refusal at once.
		day := index / 500
		if random.IntN(10) == 0 {
			day--
		}
		o.series, o.date, o.byHTTP, o.byQueue = dated, firstDay.AddDate(0, 0, day).Format(time.DateOnly), true, false
	}
	// The target would not take a document of the sick series as it is, whatever its mark.
	o.cancel = random.IntN(40) == 0 && o.series != dated && o.series != sick
	if o.cancel {
		o.key += cancelMark
	}
	o.told = judge.Order{Key: o.key, CancelAsked: o.cancel}
	return o
}

func payload(key string, revision int) []byte {
	return fmt.Appendf(nil, `{"key":%q,"revision":%d,"note":%q}`, key, revision, strings.Repeat("x", 100))
}

func (o *order) submission() client.Submission {
	return client.Submission{Key: o.key, Payload: payload(o.key, 0), Priority: o.priority, IssueDate: o.date}
}

func (o *order) update(change func()) {
	o.mu.Lock()
	defer o.mu.Unlock()
	change()
}

func (o *order) outcome() (told judge.Order) {
	o.update(func() { told = o.told })
	return told
}

// hear needs the lock.
func (o *order) hear(d *client.Document) {
	o.told.Answers = append(o.told.Answers, judge.Document{Key: d.Key, UUID: d.UUID, Status: string(d.Status), Number: d.Number})
}
