<?php

declare(strict_types=1);

namespace App\Actions;

use App\Models\Order;
use Gapless\Outbox;
use Gapless\Submission;
use Illuminate\Support\Facades\DB;

/** Saves an order and asks for its invoice in one transaction, so that neither exists without the other. */
final class PlaceOrder
{
    public function __invoke(string $total, string $customer): Order
    {
        return DB::transaction(static function () use ($total, $customer): Order {
            $order = Order::create(['total' => $total]);
            // The key comes from the order, so however often the message arrives, there is one invoice.
            $order->update(['invoice_key' => "shop:order-$order->id"]);
            $invoice = new Submission($order->invoice_key, ['payable' => $total, 'customer' => ['name' => $customer]]);
            (new Outbox(DB::getPdo()))->add(config('gapless.series'), $invoice);

            return $order;
        });
    }
}
