// Package conformance holds only tests: the vendors' clients against their simulators and their specifications.
package conformance
