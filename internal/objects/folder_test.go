package objects_test

import (
	"context"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/gapless/gapless/internal/objects"
	. "github.com/gapless/gapless/internal/testenv"
)

func TestAnObjectIsNeverOverwritten(t *testing.T) {
	folder := objects.Folder(filepath.Join(t.TempDir(), "new"))
	Check(t, folder.Create(t.Context(), "a/b/c", []byte("first")))
	Check(t, folder.Create(t.Context(), "a/b/c", []byte("second")))
	Equal(t, "a part of it", string(Must(folder.Read(t.Context(), "a/b/c", 1, 3))(t)), "irs")
	Equal(t, "folders", Must(folder.Folders(t.Context(), "a"))(t), []string{"b"})
}

// Opening a pipe that has no writer hangs, as a lost network drive does.
func TestAReadThatHangsEndsWithItsContext(t *testing.T) {
	folder := t.TempDir()
	Check(t, syscall.Mkfifo(filepath.Join(folder, "stuck"), 0o600))
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	_, err := objects.Folder(folder).Read(ctx, "stuck", 0, 1)
	Equal(t, "the error", err, context.DeadlineExceeded)
	Check(t, Must(os.OpenFile(filepath.Join(folder, "stuck"), os.O_RDWR, 0))(t).Close())
}
