<?php

// Stores an order and asks for its invoice in one transaction, so that neither exists without the other.
// docs/php.md lists the settings.

declare(strict_types=1);

use Gapless\FieldKeys;
use Gapless\Outbox;
use Gapless\Submission;

require __DIR__ . '/vendor/autoload.php';
require __DIR__ . '/environment.php';

/**
 * Returns false if the order was placed before.
 *
 * @param array{tax_id: string, name: string} $customer
 */
function placeOrder(PDO $db, string $series, int $id, string $total, array $customer): bool
{
    // The key comes from the order, so however often the message arrives, there is one invoice.
    $key = "shop:order-$id";
    $insert = 'INSERT INTO orders (id, total, invoice_series, invoice_key) VALUES (?, ?, ?, ?)';

    $db->beginTransaction();
    try {
        if (!insertOnce($db, $insert, $id, $total, $series, $key)) {
            return false;
        }
        (new Outbox($db))->add($series, new Submission($key, ['payable' => $total, 'customer' => $customer]));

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
    $taxId = (new FieldKeys([setting('GAPLESS_FIELD_KEY_ID') => setting('GAPLESS_FIELD_KEY')]))->seal($taxId);
}
$series = getenv('GAPLESS_SERIES') ?: 'invoices';
$placed = placeOrder(connect(), $series, $id, $total, ['tax_id' => $taxId, 'name' => $name]);
echo $placed ? "Placed order $id.\n" : "Order $id was placed before.\n";
