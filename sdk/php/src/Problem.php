<?php

declare(strict_types=1);

namespace Gapless;

use RuntimeException;

/** A refusal. The same request would be refused again. */
final class Problem extends RuntimeException
{
    /**
     * @param ?string $errorCode such as "invalid" or "key_taken"; null if the answer was not from gapless
     * @param ?Document $document with "key_taken", the document that has the key
     */
    private function __construct(
        string $detail,
        public readonly int $status,
        public readonly ?string $errorCode,
        public readonly ?Document $document,
    ) {
        parent::__construct($detail, $status);
    }

    /**
     * @internal
     * @param array<mixed> $answer
     */
    public static function fromAnswer(int $status, array $answer): self
    {
        if (!is_string($answer['code'] ?? null) || !is_string($answer['detail'] ?? null)) {
            return new self("The server answered $status, but not as gapless does.", $status, null, null);
        }
        $document = isset($answer['document']) ? Document::fromArray($answer['document']) : null;

        return new self($answer['detail'], $status, $answer['code'], $document);
    }
}
