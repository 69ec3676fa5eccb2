package cli

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/config"
	"github.com/gapless/gapless/internal/message"
	"github.com/gapless/gapless/internal/personal"
	"github.com/gapless/gapless/internal/relay"
)

func (a *app) relayCommand() *cobra.Command {
	var options relay.Options
	var printDDL bool
	var levelName string
	command := &cobra.Command{
		Use: "relay", Short: "Move a producer's outbox table to the intake queues", Args: cobra.NoArgs,
		Long: `Publish the rows of a producer's outbox table to the intake queues, and mark each row after
the broker has confirmed it. Several relays may work on one table. If the database or the
broker is down, the relay waits for it. Logs go to standard error, as JSON lines.

A row that cannot be published stays pending and does not block the others. With --once the
exit status is then 1. The relay never opens gapless's own database.

If the configuration has field_keys, the relay encrypts the personal fields of its series
before it publishes them.`,
		Example: `  gapless relay --source mysql:// --print-ddl
  gapless relay --source postgres://relay@db/shop --table outbox --rabbitmq amqp://relay@mq/`,
		RunE: func(command *cobra.Command, _ []string) error {
			if options.Source = cmp.Or(options.Source, os.Getenv("GAPLESS_RELAY_SOURCE")); options.Source == "" {
				return wrongCallf("give --source or GAPLESS_RELAY_SOURCE; for --print-ddl, postgres:// or mysql:// alone is enough")
			}
			if printDDL {
				return a.printOutboxDDL(options)
			}
			return a.logging(levelName, func(log *slog.Logger) error {
				options.Log = log
				return a.relay(command.Context(), options)
			})
		},
	}
	flags, table := command.Flags(), &options.Table
	flags.SortFlags = false
	flags.StringVar(&options.Source, "source", "", "the producer's database, a postgres:// or mysql:// `URL` (default: GAPLESS_RELAY_SOURCE)")
	flags.StringVar(&table.Name, "table", "outbox", "`name` or schema.name of the table")
	flags.StringVar(&options.Broker.URL, "rabbitmq", "", "the broker's `URL` (default: GAPLESS_RABBITMQ_URL, or the configuration's)")
	flags.StringVar(&options.Broker.Queue, "queue", "", "`name` of the intake queue (default: the configuration's, or gapless.documents)")
	flags.StringVar(&table.ID, "id-column", "id", "`column` that identifies a row, and becomes the message id")
	flags.StringVar(&table.Payload, "payload-column", "payload", "`column` with the message")
	flags.StringVar(&table.CreatedAt, "created-at-column", "created_at", "`column` that orders the rows")
	flags.StringVar(&table.PublishedAt, "published-at-column", "", "`column` that is null until published (default: published_at)")
	flags.StringVar(&table.Status, "status-column", "", "`column` that says pending or published; published_at is then optional")
	flags.StringVar(&table.Pending, "pending-value", "pending", "`status` of a row to publish")
	flags.StringVar(&table.Published, "published-value", "published", "`status` of a published row")
	flags.DurationVar(&options.Retention, "retention", 7*24*time.Hour, "how long published rows are kept; 0 means forever")
	flags.IntVar(&options.Batch, "batch", 200, "`rows` in one transaction")
	flags.DurationVar(&options.Poll, "poll", 100*time.Millisecond, "how long to wait when no row is pending")
	flags.DurationVar(&options.LockTimeout, "lock-timeout", time.Minute, "how long rows stay locked by a relay that has stopped responding")
	flags.BoolVar(&options.Once, "once", false, "exit when nothing is left to publish")
	flags.BoolVar(&printDDL, "print-ddl", false, "print the SQL that creates the table, without connecting")
	flags.StringVar(&levelName, "log-level", "info", "debug, info, warn or error")
	return command
}

func (a *app) printOutboxDDL(options relay.Options) error {
	ddl, err := options.Table.DDL(options.Source)
	if err != nil {
		return wrongCall{err}
	}
	a.print(map[string]string{"ddl": ddl}, func() { fmt.Fprint(a.out, ddl) })
	return nil
}

func (a *app) relay(ctx context.Context, options relay.Options) error {
	c, err := a.loadConfig()
	if err != nil {
		return err
	}
	options.Broker.URL = cmp.Or(options.Broker.URL, os.Getenv("GAPLESS_RABBITMQ_URL"), c.RabbitMQ.URL)
	options.Broker.Queue = cmp.Or(options.Broker.Queue, c.RabbitMQ.Queue)
	if options.Broker.URL == "" {
		return wrongCallf("give --rabbitmq, GAPLESS_RABBITMQ_URL, or rabbitmq.url in the configuration")
	}
	if err := options.Broker.Complete(); err != nil {
		return wrongCallf("rabbitmq: %w", err)
	}
	options.Rewrite = sealer(c, options.Log)
	poisoned, err := relay.Run(ctx, options)
	switch {
	case err != nil:
		return wrongCall{err}
	case poisoned > 0 && ctx.Err() == nil:
		return errFindings
	}
	return nil
}

// sealer returns nil if there is nothing to seal, or no key to seal it with.
func sealer(c *config.Config, log *slog.Logger) func([]byte) ([]byte, error) {
	marks := map[string]*personal.Marks{}
	for _, rules := range c.Rules {
		if rules.Personal != nil {
			marks[rules.Name] = rules.Personal
		}
	}
	if len(c.Keys) == 0 || len(marks) == 0 {
		return nil
	}
	log.Info("personal fields are encrypted before they are published", "series", slices.Sorted(maps.Keys(marks)), "key", c.Keys[0].ID)
	return func(body []byte) ([]byte, error) {
		return message.Seal(body, marks, func(value []byte) (string, error) { return client.SealField(c.Keys[0], value) })
	}
}
