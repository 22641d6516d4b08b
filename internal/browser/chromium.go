// Package browser lets tests use a page as a reader does. It drives Chromium through
// the DevTools protocol, over a pipe. Neither browser can look up a host's name.
package browser

import (
	"bufio"
	"encoding/json"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/lingo/lingo/internal/testenv"
)

// patience is how long a browser may take for any one thing, on a busy machine.
const patience = 3 * time.Minute

// Chromium is a running browser with one tab.
type Chromium struct {
	commands, replies *os.File
	reader            *bufio.Reader
	lastID            int
	session           string
	x, y              float64  // of the mouse
	exceptions        []string // that a page has not caught
}

type object = map[string]any

// StartChromium starts one, which ends with the test.
func StartChromium(t *testing.T) *Chromium {
	t.Helper()
	cmd := exec.Command(testenv.Program(t, "chromium"),
		"--headless", "--remote-debugging-pipe", "--disable-gpu", "--no-first-run", "--disable-extensions",
		"--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-proxy-server",
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--user-data-dir="+profile(t))
	if os.Geteuid() == 0 {
		cmd.Args = append(cmd.Args, "--no-sandbox") // it will not start as root otherwise
	}
	theirCommands, commands, err := os.Pipe()
	check(t, err)
	replies, theirReplies, err := os.Pipe()
	check(t, err)
	cmd.ExtraFiles = []*os.File{theirCommands, theirReplies}
	check(t, cmd.Start())
	check(t, theirCommands.Close())
	check(t, theirReplies.Close())
	t.Cleanup(func() {
		_ = commands.Close() // which makes it quit
		defer time.AfterFunc(patience, func() { _ = cmd.Process.Kill() }).Stop()
		_, _ = cmd.Wait(), replies.Close()
	})

	c := &Chromium{commands: commands, replies: replies, reader: bufio.NewReader(replies)}
	var tab struct{ TargetID, SessionID string }
	c.call(t, "Target.createTarget", object{"url": "about:blank"}, &tab)
	c.call(t, "Target.attachToTarget", object{"targetId": tab.TargetID, "flatten": true}, &tab)
	c.session = tab.SessionID
	c.call(t, "Runtime.enable", object{}, nil)
	return c
}

// profile returns a folder like that of t.TempDir, which a browser's last processes may still write to as it is removed.
func profile(t *testing.T) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "lingo-browser-") //nolint:usetesting // which would fail the test then
	check(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// call sends a command, and decodes its reply into result unless that is nil.
func (c *Chromium) call(t *testing.T, method string, params object, result any) {
	t.Helper()
	c.lastID++
	command, err := json.Marshal(struct {
		ID      int    `json:"id"`
		Session string `json:"sessionId,omitempty"`
		Method  string `json:"method"`
		Params  object `json:"params"`
	}{c.lastID, c.session, method, params})
	check(t, err)
	_, err = c.commands.Write(append(command, 0))
	check(t, err)
	check(t, c.replies.SetReadDeadline(time.Now().Add(patience)))
	for {
		text, err := c.reader.ReadBytes(0)
		check(t, err)
		var reply struct {
			ID                    int
			Method                string
			Params, Result, Error json.RawMessage
		}
		check(t, json.Unmarshal(text[:len(text)-1], &reply))
		switch {
		case reply.Method == "Runtime.exceptionThrown":
			c.exceptions = append(c.exceptions, string(reply.Params))
		case reply.ID != c.lastID:
		case reply.Error != nil:
			t.Fatalf("%s: %s", method, reply.Error)
		default:
			if result != nil {
				check(t, json.Unmarshal(reply.Result, result))
			}
			return
		}
	}
}
