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

// Create implements Store.
func (f Folder) Create(_ context.Context, name string, content []byte) error {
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

// Read implements Store.
func (f Folder) Read(_ context.Context, name string, start, size int64) ([]byte, error) {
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

// Folders implements Store.
func (f Folder) Folders(_ context.Context, inside string) (names []string, err error) {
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
