// Command gapless gives legal documents consecutive numbers, and delivers them to a system that can fail.
package main

import (
	"context"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/gapless/gapless/internal/cli"
)

func main() {
	// A busy node's heap is a few megabytes, so it would be collected hundreds of times a second. This makes the
	// collector wait longer, and takes no memory itself, since it is never touched.
	ballast := make([]byte, 32<<20)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal asks for a clean stop; a second one kills.
	context.AfterFunc(ctx, stop)
	status := cli.Run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr)
	runtime.KeepAlive(ballast)
	os.Exit(status)
}
