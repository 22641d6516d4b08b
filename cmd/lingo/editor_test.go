package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/textproto"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf16"
)

type object = map[string]any

// An editor is a client of a real lingo lsp, which shares no code with it.
type editor struct {
	t        *testing.T
	dir      string
	server   *exec.Cmd
	stdin    io.WriteCloser
	messages chan lspMessage
	unread   []lspMessage
	count    int // of requests and versions
}

type lspMessage struct {
	ID     int
	Method string
	Result json.RawMessage
	Error  struct {
		Code    int
		Message string
	}
	Params struct {
		URI         string
		Version     int
		Diagnostics []lspDiagnostic
	}
}

type lspPosition struct{ Line, Character int }

type lspRange struct{ Start, End lspPosition }

func (r lspRange) String() string {
	return fmt.Sprintf("%d:%d-%d:%d", r.Start.Line, r.Start.Character, r.End.Line, r.End.Character)
}

type lspLocation struct {
	URI   string
	Range lspRange
}

type lspDiagnostic struct {
	Range              lspRange
	Severity           int
	Message            string
	RelatedInformation []struct{ Location lspLocation }
}

func newEditor(t *testing.T) *editor {
	t.Helper()
	e := &editor{t: t, dir: filepath.Join(t.TempDir(), "my configs é"), messages: make(chan lspMessage, 1000)}
	e.must(os.Mkdir(e.dir, 0o755))
	e.server = exec.CommandContext(t.Context(), "lingo", "lsp", "--stdio")
	stdout, err := e.server.StdoutPipe()
	e.must(err)
	e.stdin, err = e.server.StdinPipe()
	e.must(err)
	e.must(e.server.Start())
	t.Cleanup(func() { _ = e.server.Wait() }) // the test's end has killed it
	go e.listen(bufio.NewReader(stdout))
	e.call("initialize", object{"capabilities": object{}}, new(object))
	e.notify("initialized", object{})
	return e
}

func (e *editor) must(err error) {
	e.t.Helper()
	if err != nil {
		e.t.Fatal(err)
	}
}

func (e *editor) listen(r *bufio.Reader) {
	defer close(e.messages)
	for {
		header, err := textproto.NewReader(r).ReadMIMEHeader()
		if err != nil {
			return
		}
		length, _ := strconv.ParseInt(header.Get("Content-Length"), 10, 64) // 0 fails below
		body, _ := io.ReadAll(io.LimitReader(r, length))
		var m lspMessage
		if json.Unmarshal(body, &m) != nil {
			return
		}
		e.messages <- m
	}
}

// await returns the first message that matches, and keeps the others.
func (e *editor) await(matches func(lspMessage) bool) lspMessage {
	e.t.Helper()
	for i := 0; ; i++ {
		if i == len(e.unread) {
			select {
			case m, ok := <-e.messages:
				if !ok {
					e.t.Fatal("the server's output ended")
				}
				e.unread = append(e.unread, m)
			case <-time.After(time.Minute):
				e.t.Fatalf("the server hangs, after sending %+v", e.unread)
			}
		}
		if m := e.unread[i]; matches(m) {
			e.unread = append(e.unread[:i], e.unread[i+1:]...)
			return m
		}
	}
}

func frame(body string) string { return fmt.Sprintf("Content-Length: %d\r\n\r\n%s", len(body), body) }

func (e *editor) write(text string) {
	_, err := io.WriteString(e.stdin, text)
	e.must(err)
}

func (e *editor) send(message object) {
	message["jsonrpc"] = "2.0"
	body, err := json.Marshal(message)
	e.must(err)
	e.write(frame(string(body)))
}

func (e *editor) notify(method string, params object) {
	e.send(object{"method": method, "params": params})
}

func (e *editor) request(method string, params object) lspMessage {
	e.count++
	e.send(object{"id": e.count, "method": method, "params": params})
	return e.await(func(m lspMessage) bool { return m.ID == e.count })
}

func (e *editor) call(method string, params object, result any) {
	e.t.Helper()
	m := e.request(method, params)
	if m.Error.Code != 0 {
		e.t.Fatalf("%s: %+v", method, m.Error)
	}
	e.must(json.Unmarshal(m.Result, result))
}

func (e *editor) uri(name string) string {
	path := "/" + strings.TrimPrefix(filepath.ToSlash(filepath.Join(e.dir, name)), "/")
	return (&url.URL{Scheme: "file", Path: path}).String()
}

func (e *editor) about(name string) object { return object{"textDocument": object{"uri": e.uri(name)}} }

func (e *editor) save(name, text string) {
	e.must(os.WriteFile(filepath.Join(e.dir, name), []byte(text), 0o644))
}

// open returns the version of the new buffer.
func (e *editor) open(name, text string) int {
	e.count++
	e.notify("textDocument/didOpen", object{"textDocument": object{"uri": e.uri(name), "version": e.count, "text": text}})
	return e.count
}

func (e *editor) change(name string, change object) int {
	e.count++
	e.notify("textDocument/didChange", object{
		"textDocument": object{"uri": e.uri(name), "version": e.count}, "contentChanges": []object{change},
	})
	return e.count
}

func (e *editor) diagnostics(name string, version int) []lspDiagnostic {
	e.t.Helper()
	return e.await(func(m lspMessage) bool {
		return m.Params.URI == e.uri(name) && m.Params.Version == version
	}).Params.Diagnostics
}

// ask opens text, and makes a request with the cursor at its ‸.
func (e *editor) ask(method, text string, result any) {
	e.t.Helper()
	before, after, _ := strings.Cut(text, "‸")
	e.open("exp.star", before+after)
	lines := strings.Split(before, "\n")
	params := e.about("exp.star")
	params["position"] = object{"line": len(lines) - 1, "character": len(utf16.Encode([]rune(lines[len(lines)-1])))}
	e.call("textDocument/"+method, params, result)
}
