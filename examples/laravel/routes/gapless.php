<?php

declare(strict_types=1);

use App\Http\Controllers\GaplessEventController;
use Illuminate\Support\Facades\Route;

// In no middleware group: "web" would demand a CSRF token, and "api" may throttle. The signature is the guard.
Route::post('/gapless/events', GaplessEventController::class);
