package behaviour_test

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/store"
	. "github.com/gapless/gapless/internal/testenv"
)

func TestANewWebhookSecretHas24To64BytesAndAnOldOneGetsAWarning(t *testing.T) {
	t.Parallel()
	secretOf := func(bytes int) string {
		return "whsec_" + base64.StdEncoding.EncodeToString([]byte(strings.Repeat("s", bytes)))
	}
	w, hook := newWorld(t, ""), NewWebhook()
	defer hook.Close()
	w.settings += fmt.Sprintf("\nevents: [{name: filed, webhook: %q, secret: %s %s}]\n", hook.URL, secretOf(8), WebhookSecret)
	w.startPlatform()
	w.issue(order("a"))
	w.awaitDelivered("filed")
	Contains(t, w.log.String(), `"replace the secret of this sink","sink":"filed"`, "8 bytes")
	Contains(t, w.sink("filed").Warning, "8 bytes", "24 to 64")

	put := func(secret string) (*client.StoredSink, error) {
		return w.PutSink(w.ctx, "made", client.SinkSettings{Webhook: hook.URL, Secret: secret})
	}
	for _, secret := range []string{secretOf(23), secretOf(65), secretOf(32) + " " + secretOf(1)} {
		refused(t, errOf(put(secret)), client.CodeInvalid, "24 to 64", "openssl rand")
	}
	Equal(t, "warnings", len(Must(put(secretOf(24)+" "+secretOf(64)))(t).Warnings), 0)

	earlierRelease := Must(store.Open(w.ctx, w.storeOptions()))(t)
	defer earlierRelease.Close()
	Check(t, earlierRelease.Write(w.ctx, "", store.Installation, func(tx *store.Tx) error {
		tx.Definitions().Save(store.SinkDefinition, "made", fmt.Appendf(nil, `{"webhook": %q, "secret": %q}`, hook.URL, secretOf(16)))
		return nil
	}))
	for _, kept := range []string{"", secretOf(16), secretOf(16) + " " + WebhookSecret} {
		Contains(t, fmt.Sprint(Must(put(kept))(t).Warnings), "16 bytes")
	}
	refused(t, errOf(put(secretOf(17))), client.CodeInvalid, "17 bytes")
	Equal(t, "the warning once it is replaced", Must(put(WebhookSecret))(t).Warning, "")
}
