package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"time"
)

// A transcript is the one file of a validation: its results, and then all that every
// program printed. It is rewritten at each result, so a validation that is killed leaves one too.
type transcript struct {
	path   string
	since  time.Time
	warned sync.Map

	mu               sync.Mutex
	results, details strings.Builder
	failed           []string
}

func newTranscript(path string) (*transcript, error) {
	t := &transcript{path: path, since: time.Now()}
	return t, t.write()
}

func (t *transcript) write() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	return os.WriteFile(t.path, []byte(t.results.String()+"\n== All that was run\n"+t.details.String()), 0o666)
}

// say adds lines to the results, and prints them.
func (t *transcript) say(format string, args ...any) {
	t.mu.Lock()
	lines := fmt.Sprintf(format+"\n", args...)
	t.results.WriteString(lines)
	fmt.Print(lines)
	t.mu.Unlock()
	_ = t.write() // finish reports a file that cannot be written
}

// check says what came of a check.
func (t *transcript) check(name string, try func() (string, error)) {
	if result, err := try(); err != nil {
		t.fail(name, err)
	} else {
		t.say("ok    %s: %s", name, result)
	}
}

func (t *transcript) fail(name string, err error) {
	t.mu.Lock()
	t.failed = append(t.failed, name)
	t.mu.Unlock()
	t.say("FAIL  %s: %v", name, err)
}

// finish gives the verdict.
func (t *transcript) finish() error {
	took := time.Since(t.since).Round(time.Second)
	if len(t.failed) == 0 {
		t.say("\nPASS, in %v. The report is %s.", took, t.path)
		return t.write()
	}
	t.say("\nFAIL, in %v. Send %s to whoever is to mend it.", took, t.path)
	return errors.Join(t.write(), fmt.Errorf("these failed: %s", strings.Join(t.failed, ", ")))
}

// kernelWarning is what lingo says as it goes on with a plain kernel, which a user can bear but a validation must not.
var kernelWarning = regexp.MustCompile(`the fast kernel \S+ (failed its check|could not be checked).*`)

func (t *transcript) failOnce(warning string) {
	if _, told := t.warned.LoadOrStore(warning, true); !told {
		t.fail("a fast kernel", errors.New(warning))
	}
}

// run is output, but it keeps all that the command prints, and returns that even if it fails.
func (t *transcript) run(cmd *exec.Cmd) (string, error) {
	var stdout, stderr bytes.Buffer
	if cmd.Stderr, cmd.WaitDelay = &stderr, time.Second; cmd.Stdout == nil {
		cmd.Stdout = &stdout
	}
	err := cmd.Run()
	t.note(cmd, stdout.String(), stderr.String())
	for _, warning := range kernelWarning.FindAllString(stderr.String(), -1) {
		t.failOnce(warning)
	}
	if cmd.ProcessState != nil && !cmd.ProcessState.Exited() {
		err = fmt.Errorf("%w, as happens when time runs out; --budget gives more", err)
	}
	return strings.TrimSpace(stdout.String()), failure(cmd, err, &stderr)
}

// note adds a command that has ended.
func (t *transcript) note(cmd *exec.Cmd, stdout, stderr string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	fmt.Fprintf(&t.details, "\n$ %s\n%s%s[%v, at %v]\n", cmd, stdout, stderr, cmd.ProcessState, time.Since(t.since).Round(time.Second))
}

// attach adds a file, if it exists, and returns its content.
func (t *transcript) attach(path string) string {
	content, err := os.ReadFile(path)
	if t.mu.Lock(); err == nil {
		fmt.Fprintf(&t.details, "\n$ cat %s\n%s", path, content)
	}
	t.mu.Unlock()
	return string(content)
}
