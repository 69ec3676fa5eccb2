<?php

declare(strict_types=1);

namespace Gapless;

/** @internal One encoding for every way in, so that a repeat by another way is still a repeat. */
final class Json
{
    public static function encode(mixed $value): string
    {
        $flags = JSON_THROW_ON_ERROR | JSON_PRESERVE_ZERO_FRACTION | JSON_UNESCAPED_UNICODE | JSON_UNESCAPED_SLASHES;

        return json_encode($value, $flags);
    }
}
