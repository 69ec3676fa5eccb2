package main

import "context"

func (c cluster) consolePages(context.Context, string, int) {}
