<?php

// Receives gapless's events as webhooks: php -S 127.0.0.1:8080 consumer.php
// An event may arrive more than once, and takes effect once. docs/php.md lists the settings.

declare(strict_types=1);

use Gapless\Document;
use Gapless\Event;
use Gapless\InvalidWebhook;
use Gapless\Webhook;

// Only a 2xx stops gapless from sending the event again, and with display_errors on, PHP answers a crash with 200.
http_response_code(500);

require __DIR__ . '/vendor/autoload.php';
require __DIR__ . '/environment.php';

function handleEvent(PDO $db, Event $event): void
{
    // The event's id and its effect commit together, so a crash leaves both or neither.
    $db->beginTransaction();
    try {
        if (!insertOnce($db, 'INSERT INTO handled_events (source, id) VALUES (?, ?)', $event->source, $event->id)) {
            return;
        }
        if ($event->document !== null) {
            recordInvoice($db, $event->document);
        }
        $db->commit();
    } finally {
        if ($db->inTransaction()) {
            $db->rollBack();
        }
    }
}

function recordInvoice(PDO $db, Document $document): void
{
    // The version keeps a late event from undoing a newer one.
    $db->prepare(
        'UPDATE orders SET invoice_status = ?, invoice_number = ?, invoice_version = ?
         WHERE invoice_series = ? AND invoice_key = ? AND invoice_version < ?',
    )->execute([
        $document->status, $document->number, $document->version,
        $document->series, $document->key, $document->version,
    ]);
}

try {
    $webhook = new Webhook(setting('GAPLESS_WEBHOOK_SECRET'));
    $event = $webhook->verify((string) file_get_contents('php://input'), getallheaders());
    handleEvent(connect(), $event);
    http_response_code(204);
} catch (InvalidWebhook) {
    http_response_code(401);
}
