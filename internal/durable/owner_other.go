//go:build !unix

package durable

import "os"

func giveOwnerOf(os.FileInfo, string) error { return nil }
