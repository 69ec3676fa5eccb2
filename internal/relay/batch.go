package relay

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/gapless/gapless/internal/broker"
	"github.com/gapless/gapless/internal/compatjson"
)

// stopGrace is how long a batch may wait for its confirms after a stop, and then again for its commit.
const stopGrace = 2 * time.Second

// moveBatch publishes some pending rows and then marks those that were confirmed, all under the rows' locks.
func (r *relay) moveBatch(ctx context.Context) (claimed int, brokerErr, databaseErr error) {
	txCtx, cancelTx := outlast(ctx, 2*stopGrace, r.LockTimeout)
	defer cancelTx()
	var confirmed []string
	databaseErr = r.outbox.transact(txCtx, func(tx *sql.Tx) error {
		rows, err := r.outbox.claim(txCtx, tx, r.Batch, r.poisoned)
		if claimed = len(rows); err != nil || claimed == 0 {
			return err
		}
		// The other half of the time is for the database.
		publishCtx, cancelPublish := outlast(ctx, stopGrace, r.LockTimeout/2)
		defer cancelPublish()
		confirmed, brokerErr = r.publish(publishCtx, rows)
		return r.outbox.mark(txCtx, tx, confirmed)
	})
	if databaseErr == nil && len(confirmed) > 0 {
		r.published += len(confirmed)
		r.Log.Debug("published", "rows", len(confirmed))
	}
	return claimed, brokerErr, databaseErr
}

// outlast returns a context that ends a grace period after ctx, or at its own timeout.
func outlast(ctx context.Context, grace, timeout time.Duration) (context.Context, context.CancelFunc) {
	longer, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })
	return longer, func() {
		stop()
		cancel()
	}
}

// publish returns the ids that the broker confirmed, and why others are worth another try.
func (r *relay) publish(ctx context.Context, rows []row) (confirmed []string, failure error) {
	var ids []string
	var messages []broker.Message
	for _, row := range rows {
		if message, err := r.message(row); err != nil {
			r.setAside(row.id, err)
		} else {
			ids, messages = append(ids, row.id), append(messages, message)
		}
	}
	for i, err := range r.publisher.Publish(ctx, messages) {
		switch {
		case err == nil:
			confirmed = append(confirmed, ids[i])
		case errors.Is(err, broker.ErrRefused):
			r.setAside(ids[i], err)
		default:
			failure = err
		}
	}
	return confirmed, failure
}

func (r *relay) message(row row) (message broker.Message, err error) {
	if !row.payload.Valid {
		return message, errors.New("the payload is NULL")
	}
	message = broker.Message{
		RoutingKey: r.Broker.Queue,
		Publishing: amqp.Publishing{MessageId: r.outbox.messageID(row.id), ContentType: "application/json", Body: row.payload.V},
	}
	if isInteractive(message.Body) {
		message.RoutingKey = r.Broker.InteractiveQueue()
	}
	if r.Rewrite != nil {
		if message.Body, err = r.Rewrite(message.Body); err != nil {
			return message, fmt.Errorf("preparing the message: %w", err)
		}
	}
	return message, nil
}

// isInteractive leaves whatever is wrong with a message for the consumer to find.
func isInteractive(body []byte) bool {
	var members map[string]jsontext.Value
	var priority string
	return compatjson.Unmarshal(bytes.TrimPrefix(body, []byte("\uFEFF")), &members) == nil &&
		compatjson.Unmarshal(members["priority"], &priority) == nil && strings.EqualFold(priority, "interactive")
}

// setAside leaves a poison row pending, and keeps it out of the next batches.
func (r *relay) setAside(id string, cause error) {
	if len(r.poisoned) == 0 {
		r.retryPoisonedAt = time.Now().Add(poisonRetry)
	}
	r.poisoned = append(r.poisoned, id)
	r.Log.Error("a row cannot be published, and stays pending", "id", r.outbox.messageID(id), "error", cause.Error())
}
