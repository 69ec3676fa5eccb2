package main

import (
	"context"
	"os"
	"os/exec"
	"time"
)

// profiled runs work under Linux's perf, if that was asked for. It samples every process, since the node, the
// database and the target share the cores.
func (b *bench) profiled(ctx context.Context, work func()) {
	if b.profile == "" {
		work()
		return
	}
	perf := exec.CommandContext(ctx, "perf", "record", "--quiet", "--all-cpus", "-g", "--freq", "999", "--output", b.profile)
	check(perf.Start())
	time.Sleep(500 * time.Millisecond) // until it samples
	work()
	check(perf.Process.Signal(os.Interrupt))
	_ = perf.Wait() // it ends by that signal
}
