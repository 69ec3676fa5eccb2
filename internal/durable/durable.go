// Package durable writes small secret files whole, so that a crash leaves the old one or the new one.
package durable

import (
	"errors"
	"os"
	"path/filepath"
)

// CreateOnce creates a file that only its owner can read. If the file exists, or another process wins the race to
// create it, that one stays.
func CreateOnce(path string, content []byte) error {
	return write(path, content, func(draft string) error {
		if err := os.Link(draft, path); !errors.Is(err, os.ErrExist) {
			return err
		}
		return nil
	})
}

// Replace gives an existing file new content, and keeps its owner and permissions.
func Replace(path string, content []byte) error {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	old, err := os.Stat(path)
	if err != nil {
		return err
	}
	return write(path, content, func(draft string) error {
		if err := errors.Join(giveOwnerOf(old, draft), os.Chmod(draft, old.Mode().Perm())); err != nil {
			return err
		}
		return os.Rename(draft, path)
	})
}

func write(path string, content []byte, place func(draft string) error) error {
	draft, err := os.CreateTemp(filepath.Dir(path), ".new-*")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.Write(content)
	if err = errors.Join(err, draft.Sync(), draft.Close()); err == nil {
		err = place(draft.Name())
	}
	if err != nil {
		return err
	}
	return SyncFolderOf(path)
}

// SyncFolderOf makes a file's new name survive a power cut.
func SyncFolderOf(path string) error {
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
