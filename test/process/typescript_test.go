package process_test

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/gapless/gapless/internal/testenv"
)

func TestATypeScriptClientIsGeneratedFromTheOpenAPIFile(t *testing.T) {
	t.Parallel()
	RequireProgram(t, "npm")
	sh, example := newShell(t), Must(filepath.Abs("../../examples/typescript"))(t)
	_, err := os.Stat(filepath.Join(example, "node_modules"))
	RequireInstalled(t, "the packages of examples/typescript (npm ci)", err)
	Check(t, os.Symlink(filepath.Join(example, "node_modules"), filepath.Join(sh.folder, "node_modules")))
	Check(t, os.CopyFS(filepath.Join(sh.folder, "src"), os.DirFS(filepath.Join(example, "src"))))
	for name, source := range map[string]string{"package.json": example + "/package.json", "tsconfig.json": example + "/tsconfig.json", "src/types.ts": "testdata/types.ts"} {
		sh.write(name, string(Must(os.ReadFile(source))(t)))
	}
	port := Must(FreePort())(t)
	receiver := fmt.Sprint("127.0.0.1:", port)
	node := startNode(t, sh.write("gapless.yaml", fmt.Sprintf(`
targets: {remote: {url: %q, poll: 100ms}}
events: [{name: shop, webhook: "http://%s", secret: %q}]
series: {invoices: {target: remote, format: "A{n}"}}`, sh.startSandbox("--pending", "300ms"), receiver, WebhookSecret)))
	command := func(url, name string, args ...string) *exec.Cmd {
		c := exec.CommandContext(t.Context(), name, args...)
		c.Dir, c.Env = sh.folder, append(os.Environ(), "GAPLESS_URL="+url, "GAPLESS_TOKEN="+Token, "GAPLESS_SERIES=invoices",
			"GAPLESS_WEBHOOK_SECRET="+WebhookSecret, fmt.Sprint("PORT=", port), "npm_config_update_notifier=false")
		return c
	}
	outputOf(t, command(node.URL, "npm", "run", "generate"))
	outputOf(t, command(node.URL, "npm", "run", "build"))

	events := startServer(t, command("", "node", "dist/receive.js"), receiver)
	Contains(t, outputOf(t, command(startFaultyProxy(t, node.URL), "node", "dist/submit.js", "7/a", "118.00")), "shop:order-7/a has the number A1")
	refusal, _ := command(node.URL, "node", "dist/submit.js", "7/a", "1.00").CombinedOutput()
	Contains(t, string(refusal), "was submitted with other content")
	Eventually(t, "the event is verified", func() bool { return strings.Contains(events.String(), "shop:order-7/a is issued as A1") })
	Equal(t, "an unsigned event", post(t, "http://"+receiver, http.Header{}, `{"type": "gapless.series.halted", "data": {}}`), 401)
}
