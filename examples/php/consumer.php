<?php

// Receives gapless's events as webhooks: php -S 127.0.0.1:8080 consumer.php
// An event may arrive more than once, and takes effect once. docs/relay.md lists the settings.

declare(strict_types=1);

require __DIR__ . '/environment.php';
require __DIR__ . '/signature.php';

/** @param array{source: string, id: string, type: string, data: array<string, mixed>} $event */
function handleEvent(PDO $db, array $event): void
{
    // The event's id and its effect commit together, so a crash leaves both or neither.
    $db->beginTransaction();
    try {
        if (!insertOnce($db, 'INSERT INTO handled_events (source, id) VALUES (?, ?)', $event['source'], $event['id'])) {
            return;
        }
        if (str_starts_with($event['type'], 'gapless.document.')) {
            recordInvoice($db, $event['data']);
        }
        $db->commit();
    } finally {
        if ($db->inTransaction()) {
            $db->rollBack();
        }
    }
}

/** @param array{series: string, key: string, status: string, number: ?string, version: int} $document */
function recordInvoice(PDO $db, array $document): void
{
    // The version keeps a late event from undoing a newer one.
    $db->prepare(
        'UPDATE orders SET invoice_status = ?, invoice_number = ?, invoice_version = ?
         WHERE invoice_series = ? AND invoice_key = ? AND invoice_version < ?',
    )->execute([
        $document['status'], $document['number'], $document['version'],
        $document['series'], $document['key'], $document['version'],
    ]);
}

// Only a 2xx stops gapless from sending the event again, and with display_errors on, PHP answers a crash with 200.
http_response_code(500);

$body = (string) file_get_contents('php://input');
$authentic = isAuthentic(
    setting('GAPLESS_WEBHOOK_SECRET'),
    $_SERVER['HTTP_WEBHOOK_ID'] ?? '',
    $_SERVER['HTTP_WEBHOOK_TIMESTAMP'] ?? '',
    $_SERVER['HTTP_WEBHOOK_SIGNATURE'] ?? '',
    $body,
);
if ($authentic) {
    handleEvent(connect(), json_decode($body, true, flags: JSON_THROW_ON_ERROR));
}
http_response_code($authentic ? 204 : 401);
