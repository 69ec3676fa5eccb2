package relay

import (
	"log/slog"
	"time"
)

// outage logs one line when a part stops working, and one when it works again.
type outage struct {
	log   *slog.Logger
	part  string
	since time.Time
}

func (o *outage) observe(err error) {
	switch down := !o.since.IsZero(); {
	case err != nil && !down:
		o.since = time.Now()
		o.log.Warn(o.part+" is unavailable; waiting for it", "error", err.Error())
	case err == nil && down:
		o.log.Info(o.part+" is back", "after", time.Since(o.since).Round(time.Millisecond).String())
		o.since = time.Time{}
	}
}
