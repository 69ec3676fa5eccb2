<?php

// Checks a Standard Webhooks signature.

declare(strict_types=1);

const WEBHOOK_TOLERANCE_SECONDS = 300;

/** $id, $timestamp and $signatures are the webhook-* headers, and $body is the bytes as received. */
function isAuthentic(string $secret, string $id, string $timestamp, string $signatures, string $body): bool
{
    $key = str_starts_with($secret, 'whsec_') ? base64_decode(substr($secret, strlen('whsec_')), true) : false;
    if ($key === false || $key === '') {
        throw new InvalidArgumentException('The webhook secret must be whsec_ and base64.');
    }
    if (abs(time() - (int) $timestamp) > WEBHOOK_TOLERANCE_SECONDS) {
        return false;
    }
    $expected = 'v1,' . base64_encode(hash_hmac('sha256', "$id.$timestamp.$body", $key, true));
    // There are several while a secret is being replaced.
    foreach (explode(' ', $signatures) as $signature) {
        if (hash_equals($expected, $signature)) {
            return true;
        }
    }

    return false;
}
