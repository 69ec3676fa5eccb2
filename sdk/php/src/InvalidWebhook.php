<?php

declare(strict_types=1);

namespace Gapless;

use RuntimeException;

/** A request that gapless has not signed, or has signed too long ago. Answer it with 401. */
final class InvalidWebhook extends RuntimeException
{
}
