package objects

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path"
	"strings"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

type bucket struct {
	client       minio.Core
	name, prefix string
}

func openBucket(name, prefix string, s Settings) (Store, error) {
	endpoint, err := url.Parse(cmp.Or(s.Endpoint, os.Getenv("AWS_ENDPOINT_URL"), "https://s3.amazonaws.com"))
	if err != nil || endpoint.Scheme != "http" && endpoint.Scheme != "https" || endpoint.Host == "" {
		return nil, errors.New("endpoint must start with http:// or https://")
	}
	client, err := minio.NewCore(endpoint.Host, &minio.Options{
		Creds:  credentials.NewChainCredentials([]credentials.Provider{&credentials.EnvAWS{}, &credentials.FileAWSCredentials{}, &credentials.IAM{}}),
		Secure: endpoint.Scheme == "https", Region: cmp.Or(s.Region, os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"), "us-east-1"), MaxRetries: 2,
	})
	if err != nil {
		return nil, err
	}
	return bucket{*client, name, prefix}, nil
}

func (b bucket) Create(ctx context.Context, name string, content []byte) error {
	// A bucket with an object lock demands the MD5.
	options := minio.PutObjectOptions{SendContentMd5: true, DisableMultipart: true}
	options.SetMatchETagExcept("*")
	_, err := b.client.Client.PutObject(ctx, b.name, path.Join(b.prefix, name), bytes.NewReader(content), int64(len(content)), options)
	if minio.ToErrorResponse(err).Code == minio.PreconditionFailed {
		return nil
	}
	return err
}

func (b bucket) Read(ctx context.Context, name string, start, size int64) ([]byte, error) {
	var options minio.GetObjectOptions
	if size != Whole {
		if err := options.SetRange(start, start+size-1); err != nil {
			return nil, err
		}
	}
	body, _, _, err := b.client.GetObject(ctx, b.name, path.Join(b.prefix, name), options)
	if minio.ToErrorResponse(err).Code == minio.NoSuchKey {
		return nil, fs.ErrNotExist
	} else if err != nil {
		return nil, err
	}
	defer body.Close()
	if size == Whole {
		return io.ReadAll(body)
	}
	content := make([]byte, size)
	_, err = io.ReadFull(body, content)
	return content, err
}

func (b bucket) Folders(ctx context.Context, inside string) (names []string, err error) {
	for found := range b.client.ListObjectsIter(ctx, b.name, minio.ListObjectsOptions{Prefix: path.Join(b.prefix, inside) + "/"}) {
		if found.Err != nil {
			return nil, found.Err
		}
		if strings.HasSuffix(found.Key, "/") {
			names = append(names, path.Base(found.Key))
		}
	}
	return names, ctx.Err()
}
