<?php

declare(strict_types=1);

return [
    'env' => 'local',
    'timezone' => 'UTC',
    'providers' => [
        Illuminate\Cache\CacheServiceProvider::class,
        Illuminate\Database\DatabaseServiceProvider::class,
        Illuminate\Database\MigrationServiceProvider::class,
        Illuminate\Filesystem\FilesystemServiceProvider::class,
        Illuminate\Foundation\Providers\ComposerServiceProvider::class,
        Illuminate\View\ViewServiceProvider::class,
        App\Providers\GaplessServiceProvider::class,
    ],
];
