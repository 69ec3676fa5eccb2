<?php

declare(strict_types=1);

use Illuminate\Contracts;
use Illuminate\Foundation;

// The least application that can hold examples/laravel. The framework is the system's, on PHP's include path.
require 'Illuminate/autoload.php';
require __DIR__ . '/../vendor/autoload.php';

$app = new Foundation\Application(dirname(__DIR__));
$app->singleton(Contracts\Http\Kernel::class, Foundation\Http\Kernel::class);
$app->singleton(Contracts\Console\Kernel::class, Foundation\Console\Kernel::class);
$app->singleton(Contracts\Debug\ExceptionHandler::class, Foundation\Exceptions\Handler::class);

return $app;
