<?php

declare(strict_types=1);

use Illuminate\Database\Migrations\Migration;
use Illuminate\Database\Schema\Blueprint;
use Illuminate\Support\Facades\Schema;

return new class extends Migration {
    public function up(): void
    {
        Schema::create('orders', static function (Blueprint $table): void {
            $table->id();
            $table->decimal('total', 18, 2);
            $table->string('invoice_key', 200)->nullable()->unique();
            $table->string('invoice_status', 20)->nullable();
            $table->string('invoice_number', 100)->nullable();
            $table->bigInteger('invoice_version')->default(0);
            $table->timestamps();
        });
        // "gapless relay" reads this one. The payload is text, since a JSON column would rewrite its numbers.
        Schema::create('outbox', static function (Blueprint $table): void {
            $table->id();
            $table->longText('payload');
            $table->timestampTz('created_at', 6)->useCurrent();
            $table->timestampTz('published_at', 6)->nullable();
            $table->index(['published_at', 'created_at', 'id']);
        });
        Schema::create('handled_events', static function (Blueprint $table): void {
            $table->string('source');
            $table->string('id');
            $table->primary(['source', 'id']);
        });
    }

    public function down(): void
    {
        Schema::drop('handled_events');
        Schema::drop('outbox');
        Schema::drop('orders');
    }
};
