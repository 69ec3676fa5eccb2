<?php

// Stores an order and asks for its invoice in one transaction, so that neither exists without the other.
// docs/relay.md lists the settings.

declare(strict_types=1);

require __DIR__ . '/environment.php';
require __DIR__ . '/fields.php';

/**
 * Returns false if the order was placed before.
 *
 * @param array{tax_id: string, name: string} $customer
 */
function placeOrder(PDO $db, string $series, int $id, string $total, array $customer): bool
{
    // The key comes from the order, so however often the message arrives, there is one invoice.
    $key = "shop:order-$id";
    $message = json_encode(
        ['series' => $series, 'key' => $key, 'payload' => ['payable' => $total, 'customer' => $customer]],
        JSON_THROW_ON_ERROR,
    );

    $db->beginTransaction();
    try {
        if (!insertOnce($db, 'INSERT INTO orders (id, total, invoice_series, invoice_key) VALUES (?, ?, ?, ?)', $id, $total, $series, $key)) {
            return false;
        }
        $db->prepare('INSERT INTO outbox (payload) VALUES (?)')->execute([$message]);

        return $db->commit();
    } finally {
        if ($db->inTransaction()) {
            $db->rollBack();
        }
    }
}

$id = filter_var($argv[1] ?? '', FILTER_VALIDATE_INT);
if (count($argv) !== 5 || $id === false) {
    fwrite(STDERR, "Usage: php producer.php ORDER_ID TOTAL TAX_ID NAME\n");
    exit(2);
}
[, , $total, $taxId, $name] = $argv;

// Sealed, the tax id is unreadable in the outbox table and in the broker.
if (getenv('GAPLESS_FIELD_KEY')) {
    $taxId = sealField($taxId, setting('GAPLESS_FIELD_KEY_ID'), (string) base64_decode(setting('GAPLESS_FIELD_KEY'), true));
}
$placed = placeOrder(connect(), getenv('GAPLESS_SERIES') ?: 'invoices', $id, $total, ['tax_id' => $taxId, 'name' => $name]);
echo $placed ? "Placed order $id.\n" : "Order $id was placed before.\n";
