package cli

import (
	"crypto/tls"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/gapless/gapless/internal/config"
)

// certificateRest is how soon a renewed certificate is served.
const certificateRest = 5 * time.Second

// withTLS reads the files again now and then, so that a renewal needs no restart.
func withTLS(listener net.Listener, files config.TLS, log *slog.Logger) (net.Listener, error) {
	first, err := tls.LoadX509KeyPair(files.CertFile, files.KeyFile)
	if err != nil {
		return nil, wrongCallf("tls: %w", err)
	}
	var mu sync.Mutex
	current, read := &first, time.Now()
	return tls.NewListener(listener, &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		mu.Lock()
		defer mu.Unlock()
		if time.Since(read) > certificateRest {
			read = time.Now()
			if renewed, err := tls.LoadX509KeyPair(files.CertFile, files.KeyFile); err == nil {
				current = &renewed
			} else {
				log.Error("the certificate cannot be read; the previous certificate stays in use", "error", err)
			}
		}
		return current, nil
	}}), nil
}
