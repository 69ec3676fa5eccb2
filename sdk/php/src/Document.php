<?php

declare(strict_types=1);

namespace Gapless;

/** A document as gapless last told of it. The status is a string, since a later release may add one. */
final class Document
{
    public const QUEUED = 'queued';
    public const SENDING = 'sending';
    public const UNCERTAIN = 'uncertain';
    public const PENDING = 'pending';
    public const HELD = 'held';
    public const ISSUED = 'issued';
    public const REVOKING = 'revoking';
    public const REVOKED = 'revoked';
    public const VOIDED = 'voided';
    public const CANCELLED = 'cancelled';
    public const FAILED = 'failed';

    private const IN_PROGRESS = [self::QUEUED, self::SENDING, self::UNCERTAIN, self::PENDING, self::REVOKING];

    /**
     * @param ?string $number is the document's for good only once it is issued
     * @param int $version rises with every change
     * @param array<string, mixed> $members all that the API gives, by its names
     */
    private function __construct(
        public readonly string $series,
        public readonly string $key,
        public readonly string $uuid,
        public readonly string $status,
        public readonly ?string $number,
        public readonly ?string $issueDate,
        public readonly int $version,
        public readonly ?string $errorCode,
        public readonly ?string $errorMessage,
        public readonly array $members,
    ) {
    }

    /** @param array<string, mixed> $members */
    public static function fromArray(array $members): self
    {
        return new self(
            $members['series'],
            $members['key'],
            $members['uuid'],
            $members['status'],
            $members['number'] ?? null,
            $members['issue_date'] ?? null,
            $members['version'],
            $members['error']['code'] ?? null,
            $members['error']['message'] ?? null,
            $members,
        );
    }

    public function isIssued(): bool
    {
        return $this->status === self::ISSUED;
    }

    /** Whether its status will change without a person. */
    public function isInProgress(): bool
    {
        return in_array($this->status, self::IN_PROGRESS, true);
    }
}
