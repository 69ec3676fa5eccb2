package cli

import (
	"cmp"
	"fmt"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/gapless/gapless/internal/store"
)

// release is set by the linker, in a build that names itself.
var release string

func version() string {
	var stamped string
	if build, ok := debug.ReadBuildInfo(); ok {
		stamped = build.Main.Version
	}
	return cmp.Or(release, stamped, "(devel)")
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the release and its stored format", Example: "  gapless version", Args: cobra.NoArgs,
		Run: func(*cobra.Command, []string) {
			a.print(struct {
				Version      string `json:"version"`
				StoredFormat int    `json:"stored_format"`
			}{version(), store.Format()}, func() { fmt.Fprintf(a.out, "gapless %s\nstored format %d\n", version(), store.Format()) })
		},
	}
}
