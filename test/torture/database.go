package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/gapless/gapless/internal/testenv"
)

// database is a PostgreSQL server on a disk that can fill.
type database struct {
	*testenv.Postgres
	disk *testenv.Disk
}

func startPrimary() (*database, error) {
	// A small log keeps the memory of the disk and the time of a crash recovery down.
	return onOwnDisk(testenv.StartPostgres("max_wal_size=64MB", "wal_keep_size=256MB", "wal_retrieve_retry_interval=100ms", "max_connections=200"))
}

func onOwnDisk(server *testenv.Postgres, err error) (*database, error) {
	if err != nil {
		return nil, err
	}
	disk, err := testenv.NewDisk(server)
	if err != nil {
		disk.Remove()
		return nil, err
	}
	return &database{server, disk}, nil
}

func (d *database) set(setting string) error {
	return errors.Join(testenv.Exec(d.URL("postgres"), `ALTER SYSTEM SET `+setting), testenv.Exec(d.URL("postgres"), `SELECT pg_reload_conf()`))
}

func (d *database) scan(ctx context.Context, into any, query string, args ...any) error {
	conn, err := pgx.Connect(ctx, d.URL("postgres"))
	if err != nil {
		return err
	}
	return errors.Join(conn.QueryRow(ctx, query, args...).Scan(into), conn.Close(ctx))
}

// await waits until a query answers true.
func (d *database) await(ctx context.Context, what, query string, args ...any) error {
	return await(ctx, what, func() error {
		holds := false
		if err := d.scan(ctx, &holds, query, args...); err != nil || holds {
			return err
		}
		return fmt.Errorf("%s is false", query)
	})
}
