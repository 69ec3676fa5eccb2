package testenv

import (
	"runtime"
	"testing"
)

// AllocatesAtMost ends the test if work allocates more, in MiB. It counts the whole process, so the test must not be parallel.
func AllocatesAtMost(t *testing.T, mebibytes int, work func()) {
	t.Helper()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	if used := float64(after.TotalAlloc-before.TotalAlloc) / (1 << 20); used > float64(mebibytes) {
		t.Fatalf("%.0f MiB were allocated, and the limit is %d", used, mebibytes)
	}
}

// InProportion is AllocatesAtMost for a fuzzer's input of some bytes. The fuzzer itself fails one that takes 10 s.
func InProportion(t *testing.T, bytes int, work func()) {
	t.Helper()
	AllocatesAtMost(t, 32+bytes>>8, work)
}
