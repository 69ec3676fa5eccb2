<?php

declare(strict_types=1);

namespace App\Providers;

use Gapless\Webhook;
use Illuminate\Support\ServiceProvider;

final class GaplessServiceProvider extends ServiceProvider
{
    public function register(): void
    {
        $this->app->singleton(Webhook::class, static fn (): Webhook => new Webhook(config('gapless.webhook_secret')));
    }

    public function boot(): void
    {
        $this->loadRoutesFrom(base_path('routes/gapless.php'));
    }
}
