<?php

// The settings that the producer and the consumer share.

declare(strict_types=1);

function setting(string $name): string
{
    return getenv($name) ?: throw new RuntimeException("Set the environment variable $name.");
}

/** SHOP_DSN is a PDO DSN, such as "pgsql:host=127.0.0.1;dbname=shop" or "mysql:host=127.0.0.1;dbname=shop;charset=utf8mb4". */
function connect(): PDO
{
    return new PDO(setting('SHOP_DSN'), getenv('SHOP_USER') ?: null, getenv('SHOP_PASSWORD') ?: null, [
        PDO::ATTR_ERRMODE => PDO::ERRMODE_EXCEPTION,
    ]);
}

/** Runs an INSERT, and returns false if its row exists. PostgreSQL then allows nothing but a rollback. */
function insertOnce(PDO $db, string $statement, int|string ...$values): bool
{
    try {
        return $db->prepare($statement)->execute($values);
    } catch (PDOException $error) {
        $duplicate = $error->getCode() === '23505' || ($error->errorInfo[1] ?? null) === 1062; // PostgreSQL, MySQL

        return $duplicate ? false : throw $error;
    }
}
