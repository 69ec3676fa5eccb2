package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"time"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/sleep"
)

// outagePatience is how long a command keeps trying a server or database that is away.
const outagePatience = 30 * time.Second

// patiently repeats a request that is safe to repeat, while the server or its database is away. It says so once.
func patiently[T any](ctx context.Context, s *session, request func() (T, error)) (T, error) {
	for began, told := time.Now(), false; ; sleep.For(ctx, time.Second) {
		result, err := request()
		switch {
		case !isAway(err) || ctx.Err() != nil:
			return result, err
		case time.Since(began) > outagePatience:
			return result, fmt.Errorf("gave up after %s: %w", outagePatience, err)
		case !told:
			told = true
			fmt.Fprintf(s.errOut, "trying again for up to %s: %s\n", outagePatience, printable(err.Error()))
		}
	}
}

func isAway(err error) bool {
	problem, refused := errors.AsType[*client.Problem](err)
	return refused && problem.Temporary() || errors.As(err, new(*url.Error)) || errors.As(err, new(*net.OpError)) || errors.Is(err, io.ErrUnexpectedEOF)
}
