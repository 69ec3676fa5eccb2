<?php

declare(strict_types=1);

namespace Gapless;

use RuntimeException;

/** No attempt got a final answer. The request may have been carried out, and is safe to repeat. */
final class Unavailable extends RuntimeException
{
    /** @param int $retryAfter the seconds that the server asked for, or 0 */
    public function __construct(string $message, public readonly int $retryAfter = 0, ?Problem $previous = null)
    {
        parent::__construct($message, 0, $previous);
    }
}
