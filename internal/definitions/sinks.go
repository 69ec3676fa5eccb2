package definitions

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/gapless/gapless/internal/access"
	"github.com/gapless/gapless/internal/events"

	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/strictyaml"
)

func (s *Service) applySink(d store.Definition) error {
	if _, shadowed := s.Events.Settings(d.Name); shadowed && d.Exists() {
		return errShadowed
	}
	settings, err := s.storedSink(d)
	s.Events.Set(d.Name, settings)
	return err
}

// storedSink returns nil if there is none to use.
func (s *Service) storedSink(d store.Definition) (*events.Settings, error) {
	if d.Settings == nil {
		return nil, d.Damage
	}
	settings := events.Settings{Name: d.Name}
	if err := cmp.Or(strictyaml.DecodeJSON(d.Settings, &settings), settings.Check(s.HasBroker)); err != nil {
		return nil, err
	}
	return &settings, nil
}

// PutSink makes a sink or replaces its settings, and reports whether it is new. Its undelivered events stay.
func (s *Service) PutSink(ctx context.Context, name string, body []byte, by access.Rights) (created bool, err error) {
	err = s.change(ctx, store.SinkDefinition, name, by, func(tx *store.Tx, stored store.Definition) ([]byte, error) {
		was, exists := tx.Sinks().Subscriptions([]string{name})[name]
		switch {
		case exists && !by.OwnsSink(name, was.Series):
			return nil, fault.New(fault.Forbidden, "sink %s gets events of series that token %q cannot access", name, by.Name)
		case s.sinkIsInFile(tx, name):
			return nil, inFile(store.SinkDefinition, name)
		}
		created = !stored.Exists()
		given, next, err := s.checkSink(name, body, stored, by)
		if err != nil {
			return nil, err
		}
		if exists && !next.Subscription().Series.Covers(was.Series) && tx.Sinks().List(series.Set{name}, "", 1)[0].Pending > 0 {
			return nil, fault.New(fault.InUse, "sink %s has undelivered events that may belong to other series; wait until they are delivered, or drop the sink first", name)
		}
		// A deletion that was cut short has left some.
		for more := !exists; more; {
			more = tx.Sinks().DeleteEvents(name)
		}
		tx.Sinks().Subscribe(next.Subscription())
		return given.encode(), nil
	})
	return created, err
}

func (s *Service) sinkIsInFile(tx *store.Tx, name string) bool {
	_, own := s.Events.Settings(name)
	return own || slices.ContainsFunc(tx.Nodes().Running(), func(n store.Node) bool { return n.HasSink(name) })
}

func (s *Service) checkSink(name string, body []byte, stored store.Definition, by access.Rights) (members, events.Settings, error) {
	next := events.Settings{Name: name}
	given, err := readMembers(body, "name")
	if err := cmp.Or(err, given.decode(&next)); err != nil {
		return nil, next, err
	}
	if len(next.Series) == 0 && by.Limited() {
		given["series"], _ = json.Marshal(by.Series) // texts always encode
	}
	before, _ := s.storedSink(stored)
	if before != nil && next.Webhook != "" {
		err = given.keepSecret("secret", stored.Settings, []string{before.Webhook}, []string{next.Webhook})
	}
	if err := cmp.Or(err, given.decode(&next), invalid(next.Check(s.HasBroker)), invalid(next.CheckSecretLength(before))); err != nil {
		return nil, next, err
	}
	if !by.OwnsSink(name, next.Series) || by.Limited() && next.Exchange != "" {
		return nil, next, fault.New(fault.Forbidden, "token %q can create only a webhook, for the series %s", by.Name, strings.Join(by.Series, ", "))
	}
	return given, next, nil
}

// DeleteSink forgets one that is in no running node's file, with its undelivered events.
func (s *Service) DeleteSink(ctx context.Context, name string, by access.Rights) error {
	if !series.ValidName(name) {
		return notFound(store.SinkDefinition, name)
	}
	err := s.change(ctx, store.SinkDefinition, name, by, func(tx *store.Tx, stored store.Definition) ([]byte, error) {
		switch sinks := tx.Sinks().List(series.Set{name}, "", 1); {
		case len(sinks) == 0 || !by.OwnsSink(name, sinks[0].Series):
			return nil, notFound(store.SinkDefinition, name)
		case sinks[0].Served && !stored.Exists():
			return nil, fault.New(fault.WrongStatus, "a running node delivers to sink %s; take it out of every node's configuration first", name)
		}
		tx.Sinks().Unsubscribe(name)
		return nil, nil
	})
	for more := err == nil; more; {
		err = s.Store.Write(ctx, "", 0, func(tx *store.Tx) error {
			more = tx.Sinks().DeleteEvents(name)
			return nil
		})
		more = more && err == nil
	}
	return err
}

// SinkView is a sink without its secret.
type SinkView struct {
	store.Sink
	InFile bool
	// These are empty if this node lacks its settings.
	Webhook, Exchange string
	Payload           bool
	// SecretWarning is why its secret should be replaced, or nil.
	SecretWarning error
}

// ListSinks returns a page of those within some rights whose names are in a set, and the database's time.
func (s *Service) ListSinks(ctx context.Context, by access.Rights, among series.Set, after string, limit int) (views []SinkView, now time.Time, err error) {
	err = s.Runner.Show(ctx, "", func(tx *store.Tx) error {
		now = tx.Now
		for more := true; more && len(views) < limit; {
			wanted := limit - len(views)
			page := tx.Sinks().List(among, after, wanted)
			for _, sink := range page {
				after = sink.Sink
				if by.OwnsSink(sink.Sink, sink.Series) {
					views = append(views, s.describeSink(sink))
				}
			}
			more = len(page) == wanted
		}
		return nil
	})
	return views, now, err
}

func (s *Service) describeSink(sink store.Sink) SinkView {
	settings, inFile := s.Events.Settings(sink.Sink)
	if settings == nil {
		return SinkView{Sink: sink}
	}
	// A query may hold a secret, and so may the path in a file, which was never meant to be shown.
	view := SinkView{Sink: sink, InFile: inFile, Webhook: origin(settings.Webhook), Exchange: settings.Exchange, Payload: settings.Payload}
	view.SecretWarning = settings.CheckSecretLength(nil)
	if address, err := url.Parse(settings.Webhook); err == nil && !inFile {
		view.Webhook += address.EscapedPath()
	}
	return view
}
