package wire

import (
	"archive/zip"
	"bytes"
)

// Zip packs one file without a time stamp, so that every attempt carries the same bytes.
func Zip(name string, content []byte) []byte {
	var buffer bytes.Buffer
	archive := zip.NewWriter(&buffer)
	// It writes to memory, and so cannot fail.
	file, _ := archive.Create(name)
	_, _ = file.Write(content)
	_ = archive.Close()
	return buffer.Bytes()
}
