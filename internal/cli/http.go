package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"syscall"
	"time"
)

// stopGrace is how long the requests under way have to finish.
const stopGrace = 10 * time.Second

// httpServer is a server whose failure can be waited for.
type httpServer struct {
	*http.Server
	failed chan error
}

func serveHTTP(listener net.Listener, handler http.Handler, log *slog.Logger) httpServer {
	server := httpServer{failed: make(chan error, 1), Server: &http.Server{
		Handler: handler, ReadHeaderTimeout: 5 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 16 << 10,
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}}
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			server.failed <- fmt.Errorf("serving HTTP: %w", err)
		}
	}()
	return server
}

// wait returns when ctx ends, or with the error that ended the server.
func (s httpServer) wait(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return nil
	case err := <-s.failed:
		return err
	}
}

// stop lets the requests under way finish, for a while.
func (s httpServer) stop() {
	ctx, cancel := context.WithTimeout(context.Background(), stopGrace)
	defer cancel()
	if s.Shutdown(ctx) != nil {
		_ = s.Close()
	}
}

func listen(ctx context.Context, address string) (net.Listener, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, wrongCallf("%w; stop the program that uses it, or choose another address with --listen", err)
	} else if err != nil {
		return nil, wrongCall{err}
	}
	return listener, nil
}
