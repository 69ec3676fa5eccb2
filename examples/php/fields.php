<?php

// Seals and opens personal fields as enc:v1:KEYID:BASE64. A key is its 32 bytes, not their base64.

declare(strict_types=1);

const FIELD_CIPHER = 'aes-256-gcm';
const FIELD_KEY_BYTES = 32;
const FIELD_NONCE_BYTES = 12;
const FIELD_TAG_BYTES = 16;

function sealField(mixed $value, string $keyId, string $key): string
{
    // OpenSSL would pad or cut a key of another length without a word.
    if (strlen($key) !== FIELD_KEY_BYTES) {
        throw new InvalidArgumentException('A field key has 32 bytes.');
    }
    $json = json_encode($value, JSON_THROW_ON_ERROR | JSON_PRESERVE_ZERO_FRACTION);
    $nonce = random_bytes(FIELD_NONCE_BYTES);
    $ciphertext = openssl_encrypt($json, FIELD_CIPHER, $key, OPENSSL_RAW_DATA, $nonce, $tag, '', FIELD_TAG_BYTES);
    if ($ciphertext === false) {
        throw new RuntimeException('The field could not be sealed.');
    }

    return "enc:v1:$keyId:" . base64_encode($nonce . $ciphertext . $tag);
}

/** @param array<string, string> $keys by id */
function openField(string $field, array $keys): mixed
{
    if (preg_match('/^enc:v1:(.+):([^:]+)$/D', $field, $parts) !== 1) {
        throw new InvalidArgumentException('The field is not sealed.');
    }
    $key = $keys[$parts[1]] ?? throw new InvalidArgumentException('The field is sealed under an unknown key.');
    $sealed = (string) base64_decode($parts[2], true);
    // OpenSSL would accept a shortened tag.
    $json = strlen($sealed) < FIELD_NONCE_BYTES + FIELD_TAG_BYTES ? false : openssl_decrypt(
        substr($sealed, FIELD_NONCE_BYTES, -FIELD_TAG_BYTES),
        FIELD_CIPHER,
        $key,
        OPENSSL_RAW_DATA,
        substr($sealed, 0, FIELD_NONCE_BYTES),
        substr($sealed, -FIELD_TAG_BYTES),
    );
    if ($json === false) {
        throw new InvalidArgumentException('The field is damaged, or the key is wrong.');
    }

    return json_decode($json, true, flags: JSON_THROW_ON_ERROR);
}
