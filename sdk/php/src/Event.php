<?php

declare(strict_types=1);

namespace Gapless;

/** An event. It may arrive more than once, always with the same source and id. */
final class Event
{
    /**
     * @param string $type such as "gapless.document.issued"
     * @param array<string, mixed> $data
     * @param ?Document $document the data, if the event is about a document
     */
    private function __construct(
        public readonly string $source,
        public readonly string $id,
        public readonly string $type,
        public readonly array $data,
        public readonly ?Document $document,
    ) {
    }

    /** Reads one that needs no signature, such as a message from an exchange. */
    public static function fromJson(string $json): self
    {
        $event = json_decode($json, true, flags: JSON_THROW_ON_ERROR);
        $document = str_starts_with($event['type'], 'gapless.document.') ? Document::fromArray($event['data']) : null;

        return new self($event['source'], $event['id'], $event['type'], $event['data'], $document);
    }
}
