<?php

declare(strict_types=1);

namespace Gapless;

use InvalidArgumentException;
use LogicException;
use PDO;
use RuntimeException;

/** Writes to the table that "gapless relay" reads. */
final class Outbox
{
    private readonly string $insert;

    /** @param PDO $db the connection that writes your own rows too */
    public function __construct(private readonly PDO $db, string $table = 'outbox', string $payloadColumn = 'payload')
    {
        $this->insert = "INSERT INTO {$this->quoted($table)} ({$this->quoted($payloadColumn)}) VALUES (?)";
    }

    /** Asks for a document if, and only if, the open transaction commits. */
    public function add(string $series, Submission $submission): void
    {
        if (!$this->db->inTransaction()) {
            throw new LogicException('Write to the outbox in the transaction that saves your own data.');
        }
        $message = Json::encode(['series' => $series] + $submission->toArray());
        $statement = $this->db->prepare($this->insert);
        // A connection may be set to fail without an exception.
        if ($statement === false || !$statement->execute([$message])) {
            $state = ($statement ?: $this->db)->errorCode();

            throw new RuntimeException("The outbox row was not written: SQLSTATE $state.");
        }
    }

    private function quoted(string $name): string
    {
        if (preg_match('/^[\w-]+(\.[\w-]+)?$/D', $name) !== 1) {
            throw new InvalidArgumentException('A table or a column is named with letters, digits, _ and -.');
        }
        $quote = $this->db->getAttribute(PDO::ATTR_DRIVER_NAME) === 'mysql' ? '`' : '"';

        return $quote . str_replace('.', "$quote.$quote", $name) . $quote;
    }
}
