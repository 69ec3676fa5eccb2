package wire

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
)

// TLS is a client certificate, and the authorities to trust in place of the system's. Each is PEM, or a file of that.
type TLS struct {
	Cert     string `yaml:"cert"`
	Key      string `yaml:"key"`
	CA       string `yaml:"ca"`
	CertFile string `yaml:"cert_file"`
	KeyFile  string `yaml:"key_file"`
	CAFile   string `yaml:"ca_file"`
}

// ReadFiles replaces each file by its content. Relative paths start at folder.
func (t *TLS) ReadFiles(folder string) error {
	for _, part := range []struct{ path, content *string }{{&t.CertFile, &t.Cert}, {&t.KeyFile, &t.Key}, {&t.CAFile, &t.CA}} {
		path := *part.path
		if path == "" {
			continue
		}
		if !filepath.IsAbs(path) {
			path = filepath.Join(folder, path)
		}
		content, err := os.ReadFile(path)
		if err != nil {
			return fmt.Errorf("tls: %w", err)
		}
		*part.path, *part.content = "", string(content)
	}
	return nil
}

// Check comes after ReadFiles, where files are allowed.
func (t TLS) Check() error {
	_, err := t.config()
	return err
}

func (t TLS) config() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if cmp.Or(t.CertFile, t.KeyFile, t.CAFile) != "" {
		return nil, errors.New("tls: only the configuration file can name files; give cert, key and ca as PEM")
	}
	if t.Cert+t.Key != "" {
		pair, err := tls.X509KeyPair([]byte(t.Cert), []byte(t.Key))
		if err != nil {
			return nil, errors.New("tls: cert and key must be a certificate and its unencrypted private key, in PEM")
		}
		config.Certificates = []tls.Certificate{pair}
	}
	if t.CA != "" {
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM([]byte(t.CA)) {
			return nil, errors.New("tls: ca must be certificates in PEM")
		}
	}
	return config, nil
}

// With returns a client that has connections of its own, so that no other target's call goes out under the certificate.
// The settings have passed Check.
func (c Client) With(settings TLS) Client {
	if settings == (TLS{}) {
		return c
	}
	shared, isReal := c.http.Transport.(*http.Transport)
	if !isReal {
		return c
	}
	own := shared.Clone()
	own.TLSClientConfig, _ = settings.config()
	return Client{ClientOver(own).http, c.room}
}
