package process_test

import (
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/sandbox"
	"github.com/gapless/gapless/internal/sandbox/integrator"
	. "github.com/gapless/gapless/internal/testenv"
)

// turkishConfig is the example, pointed at a simulator.
func turkishConfig(t *testing.T, vendor, url string) string {
	t.Helper()
	account := map[string]string{integrator.Nilvera: "api_key: k", integrator.Izibiz: "username: u\n    password: p"}[vendor]
	return strings.NewReplacer("../gapless-data", "data", "kind: nilvera", "kind: "+vendor, "http://127.0.0.1:8421", url,
		"api_key: ${NILVERA_API_KEY}", account+"\n    timeout: 2s\n    concurrency: 8\n    retry: {min: 10ms, max: 200ms, attempts: 1000}",
	).Replace(string(Must(os.ReadFile("../../examples/efatura.yaml"))(t)))
}

func TestKilledNodesLeaveExactlyOneToNAtEachIntegrator(t *testing.T) {
	t.Parallel()
	servers.OnBoth(t, func(t *testing.T, databaseURL string) {
		vendor, sh := map[bool]string{true: integrator.Nilvera, false: integrator.Izibiz}[databaseURL == ""], newShell(t)
		simulator := Must(integrator.Open(t.Context(), vendor, filepath.Join(sh.folder, "vendor.db"),
			sandbox.Faults{Latency: 150 * time.Millisecond, LostReplies: 0.15, Errors: 0.08, Throttling: 0.04}))(t)
		defer simulator.Close()
		server := httptest.NewServer(simulator)
		defer server.Close()
		node := startNode(t, sh.write("gapless.yaml", turkishConfig(t, vendor, server.URL)+fmt.Sprintf("database: %q\n", databaseURL)))
		var batch []client.Submission
		keys := map[string]map[string]bool{"ABC": {}, "EAR": {}}
		for i := range 120 {
			key, prefix, buyer := fmt.Sprint("order-", i), "ABC", `"tax_id": "4540536920", "name": "Alıcı Ltd."`
			if i%3 == 0 {
				prefix, buyer = "EAR", `"tax_id": "10000000146", "first_name": "Işıl", "family_name": "Öz"`
			}
			keys[prefix][key], batch = true, append(batch, client.Submission{Key: key, Payload: fmt.Appendf(nil,
				`{"customer": {%s, "address": {"district": "Konak", "city": "İzmir"}}, "lines": [{"name": %q, "quantity": 1, "unit_price": 10, "vat_percent": 20}]}`, buyer, key)})
		}
		stored := func() int { return len(Must(simulator.Ledger(t.Context()))(t)) }
		for kill := range 4 {
			Must(node.SubmitBatch(t.Context(), "faturalar", batch))(t)
			Eventually(t, "there is progress", func() bool { return stored() >= 20*(kill+1) })
			Contains(t, fmt.Sprint(node.Stop(syscall.SIGKILL)), "killed")
			Check(t, node.Start())
			simulator.ExpireSessions()
		}
		Eventually(t, "all is issued", func() bool {
			return Must(node.Series(t.Context(), "faturalar"))(t).Counts[client.Issued] == int64(len(batch))
		})

		ledgers := map[string][]Record{}
		for _, d := range Must(simulator.Ledger(t.Context()))(t) {
			ledgers[d.Number[:3]] = append(ledgers[d.Number[:3]], Record{
				Number: strconv.Itoa(Must(strconv.Atoi(d.Number[7:]))(t)), Payload: fmt.Appendf(nil, `{"key":%q}`, regexp.MustCompile(`order-\d+`).Find(d.XML)),
			})
		}
		for prefix := range keys {
			Check(t, checkLedger(ledgers[prefix], keys[prefix]))
		}
		Equal(t, "replies were lost", simulator.LostReplies.Load() > 0, true)
	})
}

// The steps of docs/efatura.md.
func TestFromNothingToTheFirstInvoice(t *testing.T) {
	t.Parallel()
	sh, address := newShell(t), fmt.Sprint("127.0.0.1:", Must(FreePort())(t))
	sh.write("gapless.yaml", turkishConfig(t, integrator.Nilvera, "http://"+address))
	payload := string(Must(os.ReadFile("../../examples/ubl-tr/earsiv-internet.json"))(t))
	sh.write("invoice.json", payload)
	sh.write("first.json", "{\n"+`"key": "first", "payload": `+payload+"}")
	sh.says(1, "check", "FAILS credentials", "no connection")
	simulator := sh.command("sandbox", "--as", "nilvera", "--listen", address)
	Check(t, simulator.Start())
	t.Cleanup(func() { _ = simulator.Wait() })
	Eventually(t, "the check passes", func() bool { return sh.command("check").Run() == nil })

	year := time.Now().In(time.FixedZone("Istanbul", 3*3600)).Format("2006")
	sh.says(0, "render invoice.json --number WEB"+year+"000000001", "<cbc:ID>WEB"+year+"000000001<", `<cbc:PayableAmount currencyID="TRY">99.99<`)
	sh.says(1, "render invoice.json --number WEB1", "16")
	sh.says(0, "issue first.json", "1 new document", "WEB"+year+"000000001")
	sh.says(0, "check", "ok issued number WEB"+year+"000000001 is found by number")
	sh.says(0, "get first", "earsiv_internet", "99.99 TRY")
	sh.write("draft.yaml", strings.Replace(turkishConfig(t, integrator.Nilvera, "http://"+address), "1234567890", "9876543217", 1))
	sh.says(0, "render invoice.json --config draft.yaml --number WEB"+year+"000000002", "uses the stored ones", ">1234567890<")
	sh.says(2, "issue first.json --config draft.yaml", "ubl_tr.supplier.tax_id cannot change")
	sh.says(1, "render first.json --number WEB"+year+"000000002", "give only its payload")
	sh.says(0, "get first --pdf", "%PDF-")
	sh.says(0, "search /customer/tax_id 10000000146", "issued first")
	sh.says(0, "export --documents --format csv", "Ayşe Yılmaz,TRY,83.33,16.66,0.00,99.99")
	sh.says(0, "revoke first --reason returned --wait 60s", "revoked")
	sh.says(0, "erase first", "not stored")
	sh.says(1, "get first --xml", "erased")
	sh.says(0, "verify --remote", "no gap and no duplicate")
}
