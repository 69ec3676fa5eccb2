package wire

import (
	"errors"
	"net"
	"net/netip"
	"syscall"

	"code.dny.dev/ssrf"
)

var errNotPublic = errors.New("the address is not a public one, and outbound_allow in the node's configuration does not list it")

// NewPublicClient is NewClient for addresses that a tenant has chosen. It connects only to public ones and to those allowed.
// It uses no proxy, since it could then check only the proxy's address.
func NewPublicClient(concurrency int, allowed []netip.Prefix) Client {
	guard := ssrf.New(ssrf.WithAnyPort(), ssrf.WithAllowedV4Prefixes(allowed...), ssrf.WithAllowedV6Prefixes(allowed...))
	dialer := net.Dialer{Control: func(network, address string, conn syscall.RawConn) error {
		if guard.Safe(network, address, conn) != nil {
			return errNotPublic
		}
		return nil
	}}
	transport := newTransport(concurrency)
	transport.DialContext = dialer.DialContext
	return ClientOver(transport)
}
