package testenv

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Disk is where a PostgreSQL server keeps its data, made so that it can run out of space. It needs Linux.
type Disk struct {
	// Mounted means that it is a tmpfs. A user who may not mount gets a limit on the size of files instead.
	Mounted bool

	server *Postgres
}

// The size is only a ceiling: a tmpfs takes the memory that its files need.
const diskSize = "size=8g"

// NewDisk restarts the server on a tmpfs of its own, if this user may mount one.
func NewDisk(server *Postgres) (*Disk, error) {
	d, data, former := &Disk{server: server}, server.dataDir(), server.path("former")
	server.Crash()
	if err := errors.Join(os.Rename(data, former), os.Mkdir(data, 0o700)); err != nil {
		return d, err
	}
	var err error
	if d.Mounted = runAsSelf("mount", "-t", "tmpfs", "-o", diskSize, "tmpfs", data) == nil; d.Mounted {
		err = errors.Join(runAsSelf("cp", "-a", former+"/.", data), os.RemoveAll(former))
	} else if err = os.Remove(data); err == nil {
		err = os.Rename(former, data)
	}
	if err != nil {
		return d, err
	}
	return d, server.Start()
}

// Fill makes the server's writes fail, until Free.
func (d *Disk) Fill() error {
	// Refused must see no earlier failure, and the log must stay below the limit.
	if err := os.Truncate(d.server.path("server.log"), 0); err != nil {
		return err
	}
	if !d.Mounted {
		// A backend may end before its turn, and its successor inherits the limit.
		return d.server.run("sh", "-c", `server=$(head -n 1 data/postmaster.pid) && prlimit --pid "$server" --fsize=262144: &&
			for child in $(pgrep -P "$server"); do prlimit --pid "$child" --fsize=262144: || true; done`)
	}
	// A tmpfs cannot shrink below what it holds, which changes meanwhile.
	return runAsSelf("sh", "-c", `for _ in $(seq 100); do
		mount -o "remount,size=$(df -B1 --output=used "$1" | tail -n 1 | tr -d ' ')" "$1" && exit; done; false`, "sh", d.server.dataDir())
}

// Refused reports whether the server has logged a write that failed since Fill.
func (d *Disk) Refused() bool {
	log, _ := os.ReadFile(d.server.path("server.log"))
	return strings.Contains(string(log), "No space left on device") || strings.Contains(string(log), "File too large")
}

// Free makes room, and restarts the server if it has given up or has the limit.
func (d *Disk) Free() error {
	if d.Mounted {
		if err := runAsSelf("mount", "-o", "remount,"+diskSize, d.server.dataDir()); err != nil {
			return err
		} else if Exec(d.server.URL("postgres"), "CHECKPOINT") == nil {
			return nil
		}
	}
	d.server.Crash()
	return d.server.Start()
}

// Remove ends the server and deletes its files.
func (d *Disk) Remove() {
	if d.server.Crash(); d.Mounted {
		_ = runAsSelf("umount", "--lazy", d.server.dataDir())
	}
	d.server.Remove()
}

func runAsSelf(program string, args ...string) error {
	if output, err := exec.CommandContext(context.Background(), program, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", filepath.Base(program), err, output)
	}
	return nil
}
