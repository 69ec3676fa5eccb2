<?php

declare(strict_types=1);

namespace Gapless;

use InvalidArgumentException;

/** Checks Standard Webhooks signatures. */
final class Webhook
{
    private const SECRET_PREFIX = 'whsec_';
    private const TOLERANCE_SECONDS = 300;

    private readonly string $key;

    public function __construct(#[\SensitiveParameter] string $secret)
    {
        $key = base64_decode(substr($secret, strlen(self::SECRET_PREFIX)), true);
        if (!str_starts_with($secret, self::SECRET_PREFIX) || $key === false || $key === '') {
            throw new InvalidArgumentException('The webhook secret must be whsec_ and then base64.');
        }
        $this->key = $key;
    }

    /**
     * @param string $body the bytes as received
     * @param array<string, string|list<?string>> $headers as from getallheaders(), Symfony, Laravel or PSR-7
     * @throws InvalidWebhook
     */
    public function verify(string $body, array $headers): Event
    {
        $headers = array_change_key_case($headers);
        $header = static fn (string $name): string => ((array) ($headers[$name] ?? []))[0]
            ?? throw new InvalidWebhook("The header $name is missing.");

        $signed = $header('webhook-id') . '.' . $header('webhook-timestamp') . '.' . $body;
        $expected = 'v1,' . base64_encode(hash_hmac('sha256', $signed, $this->key, true));
        // There are several while a secret is being replaced.
        $signatures = explode(' ', $header('webhook-signature'));
        if (array_filter($signatures, static fn (string $given): bool => hash_equals($expected, $given)) === []) {
            throw new InvalidWebhook('The signature does not match the secret and the body.');
        }
        if (abs(time() - (int) $header('webhook-timestamp')) > self::TOLERANCE_SECONDS) {
            throw new InvalidWebhook('The timestamp is more than 5 minutes from this machine\'s clock.');
        }

        return Event::fromJson($body);
    }
}
