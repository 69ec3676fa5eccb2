<?php

declare(strict_types=1);

namespace Gapless;

use InvalidArgumentException;

/** Calls a gapless server. A request that may succeed later is repeated, which the document's key makes safe. */
final class Client
{
    private const LONGEST_SERVER_WAIT = 60.0;
    private const FIRST_PAUSE = 0.2;
    private const LONGEST_PAUSE = 5.0;
    private const POLL_PAUSE = 0.5;

    private readonly string $url;

    /**
     * @param float $retryFor seconds after which a failing request is no longer repeated; 0 tries once
     * @param float $timeout seconds for one attempt, beside the time that the server is asked to wait
     */
    public function __construct(
        string $url,
        #[\SensitiveParameter] private readonly string $token,
        private readonly float $retryFor = 30.0,
        private readonly float $timeout = 10.0,
    ) {
        if (preg_match('~^https?://[^/]~', $url) !== 1) {
            throw new InvalidArgumentException('The address of gapless must start with http:// or https://.');
        }
        if (preg_match('/^[\x21-\x7e]+$/D', $token) !== 1) {
            throw new InvalidArgumentException('The token is empty, or has a space or a line break.');
        }
        $this->url = rtrim($url, '/');
    }

    /**
     * Returns the document, also if it was submitted before. With $wait, the server holds its answer for up to that
     * many seconds, at most 60, while it works on the document.
     *
     * @throws Problem if gapless refuses
     * @throws Unavailable if the outcome is unknown; submit the same again later
     */
    public function submit(string $series, Submission $submission, float $wait = 0.0): Document
    {
        return $this->call(self::documentsPath($series), $wait, Json::encode($submission->toArray()));
    }

    /** @throws Problem|Unavailable */
    public function get(string $series, string $key): Document
    {
        return $this->wait($series, $key, 0.0);
    }

    /**
     * Returns the document once it is no longer in progress, or as it is after $seconds.
     *
     * @throws Problem|Unavailable
     */
    public function wait(string $series, string $key, float $seconds = 60.0): Document
    {
        $path = self::documentsPath($series) . '/' . self::segment($key);
        $deadline = self::now() + $seconds;
        while (true) {
            $document = $this->call($path, min($deadline - self::now(), self::LONGEST_SERVER_WAIT));
            $left = $deadline - self::now();
            if (!$document->isInProgress() || $left <= 0) {
                return $document;
            }
            // The server answers at once for a pending document, and while it is stopping.
            self::pause(min(self::POLL_PAUSE, $left));
        }
    }

    private function call(string $path, float $wait, ?string $body = null): Document
    {
        $url = $this->url . $path . ($wait > 0 ? '?wait=' . (int) ceil($wait * 1000) . 'ms' : '');
        $deadline = null;
        for ($longest = self::FIRST_PAUSE;; $longest = min(2 * $longest, self::LONGEST_PAUSE)) {
            try {
                return $this->attempt($url, $this->timeout + max($wait, 0), $body);
            } catch (Unavailable $failure) {
                // It counts from the first failure, so that a long wait does not use it up.
                $deadline ??= self::now() + $this->retryFor;
                $pause = max($failure->retryAfter, $longest * random_int(50, 100) / 100);
                if (self::now() + $pause > $deadline) {
                    throw $failure;
                }
                self::pause($pause);
            }
        }
    }

    private function attempt(string $url, float $timeout, ?string $body): Document
    {
        $request = curl_init($url);
        curl_setopt_array($request, [
            CURLOPT_HTTPHEADER => ["Authorization: Bearer $this->token", 'Content-Type: application/json', 'Expect:'],
            CURLOPT_RETURNTRANSFER => true,
            CURLOPT_PATH_AS_IS => true,
            CURLOPT_CONNECTTIMEOUT_MS => (int) ceil($this->timeout * 1000),
            CURLOPT_TIMEOUT_MS => (int) ceil($timeout * 1000),
        ] + ($body === null ? [] : [CURLOPT_POSTFIELDS => $body]));
        $text = curl_exec($request);
        if (!is_string($text)) {
            throw new Unavailable('gapless did not answer: ' . curl_error($request));
        }
        $status = curl_getinfo($request, CURLINFO_RESPONSE_CODE);
        $answer = json_decode($text, true);
        // A proxy may answer in its own words.
        $answer = is_array($answer) ? $answer : [];
        if ($status < 300 && isset($answer['uuid'])) {
            return Document::fromArray($answer);
        }
        $problem = Problem::fromAnswer($status, $answer);
        if ($status < 300 || $status === 408 || $status === 429 || $status >= 500) {
            throw new Unavailable($problem->getMessage(), curl_getinfo($request, CURLINFO_RETRY_AFTER), $problem);
        }

        throw $problem;
    }

    private static function documentsPath(string $series): string
    {
        return '/v1/series/' . self::segment($series) . '/documents';
    }

    /** Dots are escaped too, so that "." and ".." stay names. */
    private static function segment(string $name): string
    {
        if ($name === '') {
            throw new InvalidArgumentException('A series or a key must not be empty.');
        }

        return trim($name, '.') === '' ? str_replace('.', '%2E', $name) : rawurlencode($name);
    }

    private static function now(): float
    {
        return hrtime(true) / 1e9;
    }

    private static function pause(float $seconds): void
    {
        usleep((int) ($seconds * 1e6));
    }
}
