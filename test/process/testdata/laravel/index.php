<?php

declare(strict_types=1);

use App\Actions\PlaceOrder;
use App\Models\Order;
use Illuminate\Contracts\Http\Kernel;
use Illuminate\Http\Request;
use Illuminate\Support\Facades\DB;
use Illuminate\Support\Facades\Route;

$app = require __DIR__ . '/bootstrap/app.php';
$app->booted(static function (): void {
    Route::post('/orders', static fn (Request $request, PlaceOrder $place): Order => $place(...$request->all()));
    // It stands for what a shop does once an order has its number, such as queueing a mail.
    Order::saved(static function (Order $order): void {
        if ($order->invoice_number !== null) {
            DB::table('mails')->insert(['order_id' => $order->id]);
        }
    });
});
$app->make(Kernel::class)->handle(Request::capture())->send();
