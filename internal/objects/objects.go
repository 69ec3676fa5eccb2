// Package objects stores files that never change, in a folder or an S3 bucket.
package objects

import (
	"context"
	"errors"
	"net/url"
	"path/filepath"
	"strings"
)

// Store holds objects whose names are paths with slashes. An error for a missing one matches fs.ErrNotExist.
type Store interface {
	// Create is durable when it returns. If the object exists, that one stays, and there is no error.
	Create(ctx context.Context, name string, content []byte) error
	// Read returns size bytes from start. With size Whole it returns the object.
	Read(ctx context.Context, name string, start, size int64) ([]byte, error)
	// Folders names those directly inside one.
	Folders(ctx context.Context, inside string) ([]string, error)
}

// Whole is a size for Read.
const Whole = -1

// Settings say where a store is.
type Settings struct {
	URL      string `yaml:"url"`
	Endpoint string `yaml:"endpoint"`
	Region   string `yaml:"region"`
}

// Open makes no call. A relative path starts at base.
func (s Settings) Open(base string) (Store, error) {
	if path, isFile := strings.CutPrefix(s.URL, "file://"); isFile && path != "" {
		if s.Endpoint+s.Region != "" {
			return nil, errors.New("endpoint and region are only for an s3:// url")
		}
		if !filepath.IsAbs(path) {
			path = filepath.Join(base, path)
		}
		return Folder(path), nil
	}
	address, err := url.Parse(s.URL)
	if err != nil || address.Scheme != "s3" || address.Host == "" || address.User != nil || address.RawQuery != "" {
		return nil, errors.New("url must be file:///path/to/folder or s3://bucket/prefix")
	}
	return openBucket(address.Host, strings.Trim(address.Path, "/"), s)
}
