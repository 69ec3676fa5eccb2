package cli

import (
	"context"
	"errors"
	"io"
	"net"
	"net/url"
	"time"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/sleep"
)

// outagePatience is how long a command keeps trying a server or database that is away.
const outagePatience = 30 * time.Second

// patiently repeats a request that is safe to repeat, while the server or its database is away.
func patiently[T any](ctx context.Context, request func() (T, error)) (T, error) {
	for began := time.Now(); ; sleep.For(ctx, time.Second) {
		result, err := request()
		problem, refused := errors.AsType[*client.Problem](err)
		away := refused && problem.Temporary() || errors.As(err, new(*url.Error)) || errors.As(err, new(*net.OpError)) || errors.Is(err, io.ErrUnexpectedEOF)
		if !away || ctx.Err() != nil || time.Since(began) > outagePatience {
			return result, err
		}
	}
}
