package wire_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/gapless/gapless/internal/target/wire"
	. "github.com/gapless/gapless/internal/testenv"
)

func TestAClientCertificateGoesOnlyWithItsOwnTargetsCalls(t *testing.T) {
	t.Parallel()
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, len(r.TLS.PeerCertificates)) }))
	server.TLS, server.Config.ErrorLog = &tls.Config{ClientAuth: tls.RequestClientCert}, log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	cert := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	key := string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: Must(x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey))(t)}))

	shared := wire.NewClient(2)
	defer shared.Close()
	var seen []string
	for _, settings := range []wire.TLS{{CA: cert, Cert: cert, Key: key}, {CA: cert}, {}} {
		Check(t, settings.Check())
		seen = append(seen, string(shared.With(settings).Do(t.Context(), wire.Request{Method: http.MethodGet, URL: server.URL}).Body))
	}
	Equal(t, "certificates that the server saw, if it was trusted", seen, []string{"1", "0", ""})
	Contains(t, fmt.Sprint(wire.TLS{Cert: cert}.Check()), "private key")
	Contains(t, fmt.Sprint(wire.TLS{KeyFile: "key.pem"}.Check()), "only the configuration file")
}
