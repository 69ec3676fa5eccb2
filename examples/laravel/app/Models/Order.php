<?php

declare(strict_types=1);

namespace App\Models;

use Illuminate\Database\Eloquent\Model;

/**
 * @property int $id
 * @property string $total
 * @property ?string $invoice_key
 * @property ?string $invoice_status
 * @property ?string $invoice_number
 * @property int $invoice_version
 */
final class Order extends Model
{
    /** @var list<string> */
    protected $fillable = ['total', 'invoice_key', 'invoice_status', 'invoice_number', 'invoice_version'];
}
