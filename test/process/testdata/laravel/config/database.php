<?php

declare(strict_types=1);

return [
    'default' => 'shop',
    'connections' => ['shop' => ['url' => env('DATABASE_URL'), 'charset' => env('DATABASE_CHARSET')]],
    'migrations' => 'migrations',
];
