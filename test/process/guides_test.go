package process_test

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	. "github.com/gapless/gapless/internal/testenv"
)

// Each page's console blocks run in order, in a new folder that has the examples; see "Changing the manual" in docs/README.md.
func TestTheGuidesCommandsPrintWhatTheyShow(t *testing.T) {
	t.Parallel()
	RequireProgram(t, "curl")
	for _, name := range []string{
		"README.md", "docs/getting-started.md", "docs/own-program.md", "docs/repair.md", "docs/auditor.md", "docs/archive.md",
		"docs/audit.md", "docs/backup.md", "docs/claims.md", "docs/configuration.md", "docs/efatura.md", "docs/files.md",
		"docs/runbook.md", "docs/xml.md",
	} {
		t.Run(filepath.Base(name), func(t *testing.T) {
			t.Parallel()
			page, rules := string(Must(os.ReadFile("../../"+name))(t)), os.Getenv("GAPLESS_EN16931_DIR")
			if strings.Contains(page, "/path/to/EN16931") && rules == "" {
				t.Skip("GAPLESS_EN16931_DIR is not set, so the published rules are not at hand")
			}
			steps := stepsOf(strings.ReplaceAll(page, "/path/to/EN16931", rules+"/EN16931"))
			if len(steps) == 0 {
				t.Fatal("the page has no command")
			}
			terminal := newTerminal(t)
			for _, step := range steps {
				terminal.follow(step)
			}
		})
	}
}

// step is a command of a guide, and the output that the guide shows for it.
type step struct{ command, shown string }

func stepsOf(page string) (steps []step) {
	command := regexp.MustCompile(`(?s)^(?:[^\n]*<<'END'\n.*?\nEND|(?:[^\n]*\\\n)*[^\n]*)`)
	for _, block := range regexp.MustCompile("(?s)```console(\n.*?)```").FindAllStringSubmatch(page, -1) {
		for _, text := range strings.Split(block[1], "\n$ ")[1:] {
			typed := command.FindString(text)
			steps = append(steps, step{typed, strings.TrimSpace(text[len(typed):])})
		}
	}
	return steps
}

// varying is what differs from run to run: a hash, a time or a date, a duration, the year, the user and the sandbox's faults.
var varying = regexp.MustCompile(`[0-9a-f]{64}|\d{4}-\d\d-\d\d\b( [\d:.]+Z)?|\b\d[\d.m]*s\b|20[2-9]\d|local:\S+|Survived .*`)

// matches lets "..." stand for any text. All white space is alike.
func (s step) matches(output string) bool {
	plain := func(text string) string {
		return strings.Join(strings.Fields(varying.ReplaceAllString(text, "~")), " ")
	}
	pattern := regexp.MustCompile(` ?\\\.\\\.\\\. ?`).ReplaceAllString(regexp.QuoteMeta(plain(s.shown)), ".*")
	return s.shown == "" || regexp.MustCompile("^"+pattern+"$").MatchString(plain(output))
}

// terminal runs commands as one bash would, with free ports in place of the manual's.
type terminal struct {
	*shell
	server, sandbox string
	ports           *strings.Replacer
}

func newTerminal(t *testing.T) *terminal {
	t.Helper()
	address := func() string { return fmt.Sprint("127.0.0.1:", Must(FreePort())(t)) }
	term := &terminal{shell: newShell(t), server: address(), sandbox: address()}
	term.ports = strings.NewReplacer("127.0.0.1:8420", term.server, "127.0.0.1:8421", term.sandbox)
	term.env = []string{"PATH=" + filepath.Dir(program) + ":" + os.Getenv("PATH"), "STATE=" + term.write(".state", ""), "no_proxy=127.0.0.1"}
	project := os.DirFS("../..")
	for _, pattern := range []string{"examples/*.*", "examples/xml/*.*", "examples/ubl-tr/*.*"} {
		for _, name := range Must(fs.Glob(project, pattern))(t) {
			term.write(name, term.ports.Replace(string(Must(fs.ReadFile(project, name))(t))))
		}
	}
	return term
}

func (term *terminal) bash(script string) *exec.Cmd {
	bash := exec.CommandContext(term.t.Context(), "bash", "-o", "pipefail", "-c", `. "$STATE"; `+script)
	bash.Dir, bash.Env = term.folder, term.command().Env
	return bash
}

func (term *terminal) follow(s step) {
	term.t.Helper()
	typed := strings.NewReplacer("go run ./cmd/gapless", "gapless", "2026", fmt.Sprint(time.Now().UTC().Year())).Replace(term.ports.Replace(s.command))
	typed, comment, _ := strings.Cut(typed, "  # ")
	if server, background := strings.CutSuffix(strings.TrimSpace(typed), " &"); background {
		address := term.server
		if strings.HasPrefix(server, "gapless sandbox") {
			server, address = server+" --listen "+term.sandbox, term.sandbox
		}
		startServer(term.t, term.bash("exec env "+server), address)
		return
	}

	status := 0
	if comment == "exits with 1" {
		status = 1
	}
	bash := term.bash(`trap '{ export -p; printf "cd %q\n" "$PWD"; } >"$STATE"' EXIT; ` + typed)
	output, err := bash.CombinedOutput()
	if bash.ProcessState.ExitCode() != status {
		term.t.Fatalf("$ %s\n%s%v, want status %d", s.command, output, err, status)
	}
	if !s.matches(string(output)) {
		term.t.Errorf("$ %s\n%s--- but the page shows:\n%s", s.command, output, s.shown)
	}
	if strings.Contains(typed, "gapless init") {
		term.movePorts()
	}
}

// movePorts is for what "gapless init" has written, here or in a folder that the guide has made.
func (term *terminal) movePorts() {
	term.t.Helper()
	path := filepath.Join(strings.TrimSpace(outputOf(term.t, term.bash("pwd"))), "gapless.yaml")
	Check(term.t, os.WriteFile(path, []byte(term.ports.Replace(string(Must(os.ReadFile(path))(term.t)))), 0o600))
}

func TestShownOutputIsMatchedExactlyExceptForDotsAndWhatVaries(t *testing.T) {
	t.Parallel()
	shown := step{shown: "A-2026-01  2026-12-30\nin ...\ndone."}
	for output, want := range map[string]bool{
		"A-2031-01 2031-01-05\nin 3 ms\nmore\ndone.\n": true,
		"A-2031-02 2031-01-05\nin 3 ms\ndone.\n":       false,
		"A-2031-01 2031-01-05\nin 3 ms\ndone!\n":       false,
		"A-2031-01 2031-01-05\nin 3 ms\ndone.\nmore\n": false,
	} {
		Equal(t, output, shown.matches(output), want)
	}
}
