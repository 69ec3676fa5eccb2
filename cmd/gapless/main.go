// Command gapless gives legal documents consecutive numbers, and delivers them to a system that can fail.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/gapless/gapless/internal/cli"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal asks for a clean stop; a second one kills.
	context.AfterFunc(ctx, stop)
	os.Exit(cli.Run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
