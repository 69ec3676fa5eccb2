<?php

declare(strict_types=1);

namespace Gapless;

use InvalidArgumentException;

/** Asks for one document. */
final class Submission
{
    /**
     * @param string $key comes from your own data, such as "shop:order-7"; every repeat gets the same document
     * @param array<string, mixed>|object $payload write amounts as strings, since a float may lose digits
     * @param 'interactive'|'normal'|'bulk'|null $priority
     * @param ?string $issueDate as YYYY-MM-DD
     */
    public function __construct(
        public readonly string $key,
        public readonly array|object $payload,
        public readonly ?string $priority = null,
        public readonly ?string $issueDate = null,
        public readonly ?string $prefix = null,
        public readonly ?string $uuid = null,
        public readonly ?string $correlationId = null,
        public readonly ?string $traceparent = null,
    ) {
        // Checked here, since through an outbox the refusal would come long after the commit.
        if (preg_match('/^\P{Cc}+$/Du', $key) !== 1 || strlen($key) > 200) {
            throw new InvalidArgumentException('A key has 1 to 200 bytes of UTF-8, without control characters.');
        }
        if (is_array($payload) && $payload !== [] && array_is_list($payload)) {
            throw new InvalidArgumentException('A payload must have named members, and not be a list.');
        }
    }

    /** @return array<string, mixed> the members as the API names them */
    public function toArray(): array
    {
        return array_filter([
            'key' => $this->key,
            'payload' => (object) $this->payload,
            'priority' => $this->priority,
            'issue_date' => $this->issueDate,
            'prefix' => $this->prefix,
            'uuid' => $this->uuid,
            'correlation_id' => $this->correlationId,
            'traceparent' => $this->traceparent,
        ], static fn (mixed $value): bool => $value !== null);
    }
}
