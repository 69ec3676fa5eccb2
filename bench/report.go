package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
)

// contender does some work, and returns how long the measured part of it took.
type contender struct {
	name string
	size int
	work func(ctx context.Context, size int) time.Duration
}

// compare lets the contenders take turns, and prints their rates beside the first one's.
func (b *bench) compare(ctx context.Context, title string, contenders ...contender) {
	first := contenders[0].name
	contenders = slices.DeleteFunc(contenders, func(c contender) bool { return c.name != first && !strings.Contains(c.name, b.only) })
	rates := make([][]float64, len(contenders))
	for range b.runs {
		for i, c := range contenders {
			b.target.reset()
			rate := float64(c.size) / c.work(ctx, c.size).Seconds()
			rates[i] = append(rates[i], rate)
			log.Printf("%s: %.0f a second", c.name, rate)
		}
	}
	rows := [][]any{{"a second", "× first", "slowest", "fastest"}}
	for i, c := range contenders {
		median := quantile(rates[i], 0.5)
		rows = append(rows, []any{c.name, int(median), fmt.Sprintf("%.2f", median/quantile(rates[0], 0.5)), int(slices.Min(rates[i])), int(slices.Max(rates[i]))})
	}
	printTable(title, rows...)
}

// printTable puts the title before the first row, which is the header.
func printTable(title string, rows ...[]any) {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "\n%s\t", title)
	for _, row := range rows {
		for _, cell := range row {
			if duration, ok := cell.(time.Duration); ok {
				cell = fmt.Sprintf("%.2f ms", duration.Seconds()*1000)
			}
			fmt.Fprint(table, cell, "\t")
		}
		fmt.Fprintln(table)
	}
	check(table.Flush())
}

// columns is a table that is filled a column at a time.
type columns struct{ rows [][]any }

// add starts a column, and returns what fills it from the top.
func (c *columns) add(heading string) func(what string, figure any) {
	next := 0
	put := func(start []any, cell any) {
		if next == len(c.rows) {
			c.rows = append(c.rows, start)
		}
		c.rows[next] = append(c.rows[next], cell)
		next++
	}
	put(nil, heading)
	return func(what string, figure any) { put([]any{what}, figure) }
}

func quantile[T float64 | time.Duration](values []T, share float64) T {
	if len(values) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(values))[min(len(values)-1, int(share*float64(len(values))))]
}

// mebibytes reads a field of a process's status, such as VmHWM for its peak. It needs Linux, and is 0 elsewhere.
func mebibytes(pid int, field string) int {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	match := regexp.MustCompile(field + `:\s*(\d+)`).FindSubmatch(status)
	if match == nil {
		return 0
	}
	return must(strconv.Atoi(string(match[1]))) >> 10
}

// stolen is how long a hypervisor has kept this machine's cores from it. It needs Linux, and is 0 elsewhere.
func stolen() time.Duration {
	const stealField, tick = 8, 10 * time.Millisecond
	stat, _ := os.ReadFile("/proc/stat")
	fields := strings.Fields(string(stat))
	if len(fields) <= stealField {
		return 0
	}
	return time.Duration(must(strconv.Atoi(fields[stealField]))) * tick
}

// cpuTime is what a process has used. It needs Linux, and is 0 elsewhere.
func cpuTime(pid int) (used time.Duration) {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid))
	for _, path := range threads {
		stat, _ := os.ReadFile(path)
		var nanoseconds int64
		_, _ = fmt.Sscan(string(stat), &nanoseconds) // a thread may have ended
		used += time.Duration(nanoseconds)
	}
	return used
}
