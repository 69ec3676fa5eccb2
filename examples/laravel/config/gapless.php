<?php

declare(strict_types=1);

return [
    'series' => env('GAPLESS_SERIES', 'invoices'),
    'webhook_secret' => env('GAPLESS_WEBHOOK_SECRET', ''),
];
