<?php

declare(strict_types=1);

use Gapless\Client;
use Gapless\FieldKeys;
use Gapless\InvalidWebhook;
use Gapless\Outbox;
use Gapless\Problem;
use Gapless\Submission;
use Gapless\Unavailable;
use Gapless\Webhook;

// Tries the package against the servers of TestThePHPPackage.
require 'vendor/autoload.php';
set_error_handler(static fn (int $level, string $message): never => throw new ErrorException($message));

function same(mixed $got, mixed $wanted): void
{
    if ($got !== $wanted) {
        throw new Error('Got ' . var_export($got, true) . ', want ' . var_export($wanted, true));
    }
}

function throws(string $class, string $part, callable $action): Exception
{
    try {
        $action();
    } catch (Exception $thrown) {
        same([$thrown::class, str_contains($thrown->getMessage(), $part) ?: $thrown->getMessage()], [$class, true]);

        return $thrown;
    }
    throw new Error("Nothing was thrown; want $class: $part");
}

// With strict_types, PHP itself then checks every call that the tests make.
foreach (glob('vendor/gapless/client/src/*.php') as $file) {
    $class = new ReflectionClass('Gapless\\' . basename($file, '.php'));
    $isOwn = static fn (Reflector $member): bool => $member->class === $class->name;
    $typed = array_filter($class->getProperties(), $isOwn);
    foreach (array_filter($class->getMethods(), $isOwn) as $method) {
        same([$method->name, $method->hasReturnType() || $method->isConstructor()], [$method->name, true]);
        array_push($typed, ...$method->getParameters());
    }
    foreach ($typed as $variable) {
        same([$variable->name, $variable->hasType()], [$variable->name, true]);
    }
}
same(isset($class), true);

[, $url, $faultyUrl, $token, $fieldKey, $sealedByGo, $secret, $signedByGo] = $argv;
$client = new Client($url, $token);
$keys = new FieldKeys(['k1' => $fieldKey]);

// Through lost answers and refusals, one document.
$order = new Submission('shop/7 ç?', ['total' => 1.0, 'customer' => ['tax_id' => $keys->seal('4540536920')]]);
$issued = (new Client($faultyUrl, $token, retryFor: 120))->submit('invoices', $order, wait: 60);
same([$issued->isIssued(), $issued->number, $issued->members['ordinal']], [true, '1', 1]);
same($client->get('invoices', $order->key)->uuid, $issued->uuid);
foreach (['..', '/'] as $i => $key) {
    $client->submit('invoices', new Submission($key, [], priority: 'bulk', correlationId: 'c'));
    same($client->wait('invoices', $key)->number, (string) ($i + 2));
}

// A wait outlasts "pending", and ends at a held document or when its time is up.
$client->submit('remote', new Submission('slow', []));
same($client->wait('remote', 'slow', 120)->status, 'issued');
$client->submit('remote', new Submission('bad', ['sandbox' => 'reject']));
$held = $client->wait('remote', 'bad', 120);
same([$held->status, $held->errorCode], ['held', 'rejected']);
$client->submit('paused', new Submission('a', []));
same($client->wait('paused', 'a', 0.05)->isInProgress(), true);

$taken = throws(Problem::class, 'key', fn () => $client->submit('invoices', new Submission('..', ['other' => 1])));
same([$taken->status, $taken->errorCode, $taken->document->number], [409, 'key_taken', '2']);
$producer = new Client($url, getenv('SUBMIT_ONLY_TOKEN'));
$taken = throws(Problem::class, 'key', fn () => $producer->submit('invoices', new Submission('..', ['other' => 1])));
same($taken->document->key, '..');
same(throws(Problem::class, '', fn () => (new Client($url, 'wrong'))->get('invoices', 'a'))->errorCode, 'unauthorized');
throws(Unavailable::class, '502', fn () => (new Client("$faultyUrl/down", $token, retryFor: 0.5))->get('a', 'b'));
throws(InvalidArgumentException::class, 'http://', fn () => new Client('127.0.0.1', $token));
throws(InvalidArgumentException::class, 'line break', fn () => new Client($url, "$token\n"));
throws(InvalidArgumentException::class, 'empty', fn () => $client->get('invoices', ''));
throws(InvalidArgumentException::class, '200 bytes', fn () => new Submission("a\n", []));
throws(InvalidArgumentException::class, 'list', fn () => new Submission('a', [1, 2]));

same($keys->open($sealedByGo), ['name' => 'Çağ']);
throws(InvalidArgumentException::class, 'damaged', fn () => $keys->open(substr($sealedByGo, 0, -8)));
$otherKeys = new FieldKeys(['k2' => $fieldKey]);
throws(InvalidArgumentException::class, 'unknown key', fn () => $otherKeys->open($sealedByGo));
throws(InvalidArgumentException::class, '32 bytes', fn () => new FieldKeys(['k1' => base64_encode('short')]));

$webhook = new Webhook($secret);
['Body' => $body, 'Now' => $now, 'Old' => $old] = json_decode($signedByGo, true);
$event = $webhook->verify($body, $now);
same([$event->id, $event->document, $event->data], ['e1', null, ['series' => 'invoices']]);
throws(InvalidWebhook::class, 'does not match', fn () => $webhook->verify("$body ", $now));
throws(InvalidWebhook::class, 'does not match', fn () => (new Webhook("whsec_$fieldKey"))->verify($body, $now));
throws(InvalidWebhook::class, '5 minutes', fn () => $webhook->verify($body, $old));
throws(InvalidWebhook::class, 'webhook-id is missing', fn () => $webhook->verify($body, []));
throws(InvalidArgumentException::class, 'whsec_', fn () => new Webhook(''));

$db = new PDO(getenv('SHOP_DSN'), getenv('SHOP_USER'), null, [PDO::ATTR_ERRMODE => PDO::ERRMODE_SILENT]);
throws(LogicException::class, 'transaction', fn () => (new Outbox($db))->add('invoices', $order));
throws(InvalidArgumentException::class, 'letters', fn () => new Outbox($db, 'out"box'));
$db->beginTransaction();
throws(RuntimeException::class, '42P01', fn () => (new Outbox($db, 'public.missing'))->add('invoices', $order));
echo 'passed';
