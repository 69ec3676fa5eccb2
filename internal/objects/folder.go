package objects

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gapless/gapless/internal/durable"
)

// Folder is a Store. It is made when the first object is.
type Folder string

func (f Folder) path(name string) string { return filepath.Join(string(f), filepath.FromSlash(name)) }

// maxStuck bounds the calls that wait for a file system, such as a network's that has gone away.
const maxStuck = 64

var fileCalls = make(chan struct{}, maxStuck)

// untilDone gives up on a call when ctx ends, which the file system itself never does.
func untilDone[T any](ctx context.Context, call func() (T, error)) (none T, _ error) {
	select {
	case fileCalls <- struct{}{}:
	case <-ctx.Done():
		return none, ctx.Err()
	}
	var result T
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = call()
		<-fileCalls
		done <- err
	}()
	select {
	case err := <-done:
		return result, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

// Create implements Store.
func (f Folder) Create(ctx context.Context, name string, content []byte) error {
	_, err := untilDone(ctx, func() (struct{}, error) { return struct{}{}, f.create(name, content) })
	return err
}

// Read implements Store.
func (f Folder) Read(ctx context.Context, name string, start, size int64) ([]byte, error) {
	return untilDone(ctx, func() ([]byte, error) { return f.read(name, start, size) })
}

// Folders implements Store.
func (f Folder) Folders(ctx context.Context, inside string) ([]string, error) {
	return untilDone(ctx, func() ([]string, error) { return f.folders(inside) })
}

func (f Folder) create(name string, content []byte) error {
	if err := makeFolder(filepath.Dir(f.path(name))); err != nil {
		return err
	}
	return durable.CreateOnce(f.path(name), content)
}

// makeFolder is os.MkdirAll, with every new name on the disk.
func makeFolder(path string) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := makeFolder(filepath.Dir(path)); err != nil {
		return err
	}
	if err := os.MkdirAll(path, 0o700); err != nil {
		return err
	}
	return durable.SyncFolderOf(path)
}

func (f Folder) read(name string, start, size int64) ([]byte, error) {
	if size == Whole {
		return os.ReadFile(f.path(name))
	}
	file, err := os.Open(f.path(name))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content := make([]byte, size)
	_, err = file.ReadAt(content, start)
	return content, err
}

func (f Folder) folders(inside string) (names []string, err error) {
	entries, err := os.ReadDir(f.path(inside))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		if entry.IsDir() {
			names = append(names, entry.Name())
		}
	}
	return names, err
}
