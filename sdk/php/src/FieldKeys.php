<?php

declare(strict_types=1);

namespace Gapless;

use InvalidArgumentException;
use RuntimeException;

/** Seals and opens personal fields, as enc:v1:KEYID:BASE64. */
final class FieldKeys
{
    private const CIPHER = 'aes-256-gcm';
    private const KEY_BYTES = 32;
    private const NONCE_BYTES = 12;
    private const TAG_BYTES = 16;

    /** @var non-empty-array<string, string> */
    private readonly array $keys;

    /** @param array<string, string> $keys in base64 by id, as in the node's field_keys; the first one seals */
    public function __construct(#[\SensitiveParameter] array $keys)
    {
        $decoded = [];
        foreach ($keys as $id => $key) {
            $decoded[$id] = (string) base64_decode($key, true);
            // OpenSSL would pad or cut a key of another length without a word.
            if (strlen($decoded[$id]) !== self::KEY_BYTES || preg_match('/^[^:]+$/D', (string) $id) !== 1) {
                throw new InvalidArgumentException('A field key needs an id without a colon, and 32 bytes in base64.');
            }
        }
        $this->keys = $decoded ?: throw new InvalidArgumentException('Give at least one field key.');
    }

    /** Returns the string that takes the value's place in a payload. */
    public function seal(#[\SensitiveParameter] mixed $value): string
    {
        $id = array_key_first($this->keys);
        $nonce = random_bytes(self::NONCE_BYTES);
        $sealed = openssl_encrypt(Json::encode($value), self::CIPHER, $this->keys[$id], OPENSSL_RAW_DATA, $nonce, $tag);
        if ($sealed === false) {
            throw new RuntimeException('The field could not be encrypted.');
        }

        return "enc:v1:$id:" . base64_encode($nonce . $sealed . $tag);
    }

    public function open(#[\SensitiveParameter] string $field): mixed
    {
        if (preg_match('/^enc:v1:([^:]+):([^:]+)$/D', $field, $parts) !== 1) {
            throw new InvalidArgumentException('The field is not sealed.');
        }
        $key = $this->keys[$parts[1]] ?? throw new InvalidArgumentException('The field is sealed with an unknown key.');
        $sealed = (string) base64_decode($parts[2], true);
        // OpenSSL would accept a shortened tag.
        $json = strlen($sealed) < self::NONCE_BYTES + self::TAG_BYTES ? false : openssl_decrypt(
            substr($sealed, self::NONCE_BYTES, -self::TAG_BYTES),
            self::CIPHER,
            $key,
            OPENSSL_RAW_DATA,
            substr($sealed, 0, self::NONCE_BYTES),
            substr($sealed, -self::TAG_BYTES),
        );
        if ($json === false) {
            throw new InvalidArgumentException('The field is damaged, or the key is wrong.');
        }

        return json_decode($json, true, flags: JSON_THROW_ON_ERROR);
    }
}
