package process_test

import (
	"crypto/rand"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	. "github.com/gapless/gapless/internal/testenv"
)

// "Changing the manual" in docs/development.md says how a page's console blocks are run.
func TestTheGuidesCommandsPrintWhatTheyShow(t *testing.T) {
	t.Parallel()
	for _, path := range append(Must(filepath.Glob("../../docs/*.md"))(t), "../../README.md") {
		steps := stepsOf(string(Must(os.ReadFile(path))(t)))
		if len(steps) == 0 {
			continue
		}
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			terminal := newTerminal(t)
			for _, step := range steps {
				terminal.follow(step)
			}
		})
	}
}

func TestEveryGuideStartsWithACommandAndItsOutput(t *testing.T) {
	t.Parallel()
	_, guides, _ := strings.Cut(proseOf(t, "../../docs/README.md"), "## How-to guides")
	guides, _, _ = strings.Cut(guides, "\n## ")
	links := link.FindAllStringSubmatch(guides, -1)
	Equal(t, "the index lists guides", len(links) > 0, true)
	for _, found := range links {
		if found[1] == "deployment.md" { // its commands need Docker, systemd or Kubernetes
			continue
		}
		first := codeBlock.FindString(string(Must(os.ReadFile("../../docs/" + found[1]))(t)))
		if !slices.ContainsFunc(stepsOf(first), func(s step) bool { return s.shown != "" }) {
			t.Errorf("the first block of %s is not a command with its output", found[1])
		}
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

var (
	manualsPort   = regexp.MustCompile(`(127\.0\.0\.1:|PORT=)(8080|842\d)\b`)
	neededProgram = regexp.MustCompile(`(?:^|[|&] |=\S+ )(amqp-publish|composer|createdb|curl|node|npm|pg_dump|pg_restore|php|psql|python3) `)
)

// terminal runs commands as one bash would, with ports, servers and a queue of its own in place of the manual's.
type terminal struct {
	*shell
	ports map[string]string
	queue string
}

func newTerminal(t *testing.T) *terminal {
	t.Helper()
	term := &terminal{shell: newShell(t), ports: map[string]string{}, queue: rand.Text()}
	term.env = []string{
		"PATH=" + filepath.Dir(program) + ":" + os.Getenv("PATH"), "STATE=" + term.write(".state", ""), "no_proxy=127.0.0.1",
		"COMPOSER_HOME=" + filepath.Dir(term.write(".composer/config.json", `{"repositories": {"packagist": false}}`)),
		"COMPOSER_DISABLE_NETWORK=1", "COMPOSER_ALLOW_SUPERUSER=1", "npm_config_update_notifier=false",
	}
	term.copyFromProject("examples")
	term.copyFromProject("sdk")
	return term
}

// copyFromProject copies a folder, but only links npm's packages.
func (term *terminal) copyFromProject(folder string) {
	t, root := term.t, Must(filepath.Abs("../.."))(term.t)
	t.Helper()
	Check(t, fs.WalkDir(os.DirFS(root), folder, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == "node_modules":
			Check(t, os.Symlink(filepath.Join(root, name), filepath.Join(term.folder, name)))
			if entry.IsDir() {
				return fs.SkipDir
			}
		case entry.IsDir():
			return os.Mkdir(filepath.Join(term.folder, name), 0o700)
		default:
			term.write(name, term.movePorts(string(Must(os.ReadFile(filepath.Join(root, name)))(t))))
		}
		return nil
	}))
}

func (term *terminal) movePorts(text string) string {
	return manualsPort.ReplaceAllStringFunc(text, func(found string) string {
		parts := manualsPort.FindStringSubmatch(found)
		before, port := parts[1], parts[2]
		if term.ports[port] == "" {
			term.ports[port] = strconv.Itoa(Must(FreePort())(term.t))
		}
		return before + term.ports[port]
	})
}

// provide gets what a command needs, or skips the rest of the page, and returns the command as it must be typed here.
func (term *terminal) provide(command string) string {
	t := term.t
	t.Helper()
	for _, found := range neededProgram.FindAllStringSubmatch(command, -1) {
		RequireProgram(t, found[1])
	}
	if strings.HasPrefix(command, "npm ") {
		_, err := os.Stat(filepath.Join(term.folder, "examples/typescript/node_modules"))
		RequireInstalled(t, "the packages of examples/typescript (npm ci)", err)
	}
	if strings.Contains(command, "createdb") && !slices.Contains(term.env, "PGUSER=postgres") {
		term.env = append(term.env, "PGUSER=postgres", "PGHOST=127.0.0.1", fmt.Sprint("PGPORT=", OwnPostgres(t).Port))
	}
	rules := os.Getenv("GAPLESS_EN16931_DIR")
	if strings.Contains(command, "/path/to/EN16931") && rules == "" {
		t.Skip("GAPLESS_EN16931_DIR is not set, so the published rules are not at hand")
	}
	replacements := []string{
		"go run ./cmd/gapless", "gapless", "2026", strconv.Itoa(time.Now().UTC().Year()),
		"/path/to/EN16931", rules + "/EN16931", "gapless.documents", term.queue,
	}
	if strings.Contains(command, "amqp://localhost") {
		// amqp-publish reads a final slash as an empty virtual host.
		replacements = append(replacements, "amqp://localhost", strings.TrimSuffix(servers.Rabbit(t).URL(), "/"))
	}
	return term.movePorts(strings.NewReplacer(replacements...).Replace(command))
}

func (term *terminal) bash(script string) *exec.Cmd {
	bash := exec.CommandContext(term.t.Context(), "bash", "-o", "pipefail", "-c", `. "$STATE"; `+script)
	bash.Dir, bash.Env = term.folder, term.command().Env
	return bash
}

func (term *terminal) follow(s step) {
	term.t.Helper()
	s.shown = strings.ReplaceAll(term.movePorts(s.shown), "gapless.documents", term.queue)
	command, comment, _ := strings.Cut(s.command, "  # ")
	if server, background := strings.CutSuffix(strings.TrimSpace(command), " &"); background {
		term.start(server, s)
		return
	}

	status := 0
	if comment == "exits with 1" {
		status = 1
	}
	script := `trap '{ export -p; printf "cd %q\n" "$PWD"; } >"$STATE"' EXIT; ` + term.provide(s.command)
	for deadline := time.Now().Add(Patience); ; time.Sleep(100 * time.Millisecond) {
		bash := term.bash(script)
		output, _ := bash.CombinedOutput()
		if bash.ProcessState.ExitCode() == status && s.matches(string(output)) {
			break
		}
		if comment != "after a moment" || time.Now().After(deadline) {
			term.t.Fatalf("$ %s\n%s--- %v, but the page has status %d and:\n%s", s.command, output, bash.ProcessState, status, s.shown)
		}
	}
	if strings.Contains(command, "gapless init") {
		path := filepath.Join(strings.TrimSpace(outputOf(term.t, term.bash("pwd"))), "gapless.yaml")
		Check(term.t, os.WriteFile(path, []byte(term.movePorts(string(Must(os.ReadFile(path))(term.t)))), 0o600))
	}
}

// start returns when a server listens, and has printed what the page shows.
func (term *terminal) start(server string, s step) {
	term.t.Helper()
	switch {
	case manualsPort.MatchString(server):
	case strings.Contains(server, "gapless sandbox"):
		server += " --listen 127.0.0.1:8421"
	default:
		server += " --listen 127.0.0.1:8420"
	}
	address := term.movePorts("127.0.0.1:" + manualsPort.FindStringSubmatch(server)[2])
	output := startServer(term.t, term.bash("exec env "+term.provide(server)), address)
	Eventually(term.t, s.command+" prints "+s.shown, func() bool { return s.matches(output.String()) })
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
