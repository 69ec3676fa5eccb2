<?php

declare(strict_types=1);

namespace App\Http\Controllers;

use App\Models\Order;
use Gapless\InvalidWebhook;
use Gapless\Webhook;
use Illuminate\Http\Request;
use Illuminate\Http\Response;
use Illuminate\Support\Facades\DB;

/** Gives an order its invoice's number. An event may arrive more than once, and takes effect once. */
final class GaplessEventController
{
    public function __invoke(Request $request, Webhook $webhook): Response
    {
        try {
            $event = $webhook->verify($request->getContent(), $request->headers->all());
        } catch (InvalidWebhook $refusal) {
            return response($refusal->getMessage(), 401);
        }
        $invoice = $event->document;
        if ($invoice === null || $invoice->series !== config('gapless.series')) {
            return response()->noContent();
        }

        // The event's id and its effect commit together, so a crash leaves both or neither.
        DB::transaction(static function () use ($event, $invoice): void {
            if (DB::table('handled_events')->insertOrIgnore(['source' => $event->source, 'id' => $event->id]) === 0) {
                return;
            }
            $order = Order::where('invoice_key', $invoice->key)->lockForUpdate()->first();
            // The version keeps a late event from undoing a newer one.
            if ($order !== null && $order->invoice_version < $invoice->version) {
                $order->update([
                    'invoice_status' => $invoice->status,
                    'invoice_number' => $invoice->number,
                    'invoice_version' => $invoice->version,
                ]);
            }
        });

        return response()->noContent();
    }
}
