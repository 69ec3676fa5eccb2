package testenv

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

// The credentials that an S3 demands, and its bucket, which has object locks.
const (
	S3AccessKey = "gapless-test"
	S3SecretKey = "a-secret-of-the-tests"
	S3Bucket    = "invoices"
)

// S3 is a real server for that protocol: SeaweedFS.
type S3 struct {
	daemon
	Endpoint string
}

// OwnS3 starts a server that the test may crash, or skips the test.
func OwnS3(t *testing.T) *S3 {
	t.Helper()
	if _, err := exec.LookPath("weed"); err != nil {
		t.Skip("SeaweedFS's weed is not on the PATH") // scripts/test has said so
	}
	return own(t, startS3)
}

func startS3() (_ *S3, err error) {
	s := &S3{}
	if s.home, err = os.MkdirTemp("", "gapless-s3-"); err != nil {
		return nil, err
	}
	identities := fmt.Sprintf(`{"identities": [{"name": "test", "actions": ["Admin"], "credentials": [{"accessKey": %q, "secretKey": %q}]}]}`, S3AccessKey, S3SecretKey)
	err = os.WriteFile(s.path("s3.json"), []byte(identities), 0o600)
	// By default it listens on every address, and reports to its makers.
	args := strings.Fields(`server -dir=. -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false -master.volumeSizeLimitMB=64 -volume.max=32
		-s3 -s3.config=s3.json -s3.port.iceberg=0`)
	var port int
	for flag := range strings.FieldsSeq("master.port master.port.grpc volume.port volume.port.grpc filer.port filer.port.grpc s3.port.grpc s3.port") {
		var failure error
		port, failure = FreePort()
		args, err = append(args, fmt.Sprintf("-%s=%d", flag, port)), errors.Join(err, failure)
	}
	s.Endpoint = "http://" + loopback(port)
	if err == nil {
		err = s.start(killServer, func() error { return prepareBucket(loopback(port)) }, "weed", args...)
	}
	if err != nil {
		s.Remove()
	}
	return s, err
}

// prepareBucket succeeds once the server takes writes.
func prepareBucket(address string) error {
	ctx := context.Background()
	c, err := minio.New(address, &minio.Options{Creds: credentials.NewStaticV4(S3AccessKey, S3SecretKey, ""), Region: "us-east-1", MaxRetries: 1})
	if err != nil {
		return err
	}
	_ = c.MakeBucket(ctx, S3Bucket, minio.MakeBucketOptions{ObjectLocking: true}) // an earlier try may have made it
	if err := c.SetObjectLockConfig(ctx, S3Bucket, new(minio.Compliance), new(uint(1)), new(minio.Days)); err != nil {
		return err
	}
	_, err = c.PutObject(ctx, S3Bucket, "ready", strings.NewReader("yes"), 3, minio.PutObjectOptions{SendContentMd5: true})
	return err
}
