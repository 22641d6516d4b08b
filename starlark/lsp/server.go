// Package lsp is a language server for .star files.
//
// The server neither runs nor fully parses a file, since one step of either can
// take minutes and cannot be interrupted. For that it starts a worker: a process
// that calls [Work], and that it kills once the result is late or out of date.
// Completion, hover and definitions come from an outline of the text and from
// the registry's classes, so they work on unfinished code.
package lsp

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"sync"

	"github.com/sourcegraph/jsonrpc2"
	"go.lsp.dev/protocol"
)

// Options configure a server.
type Options struct {
	// Worker is the command line of a program that calls [Work] on its standard
	// input and output, and then exits.
	Worker []string
	// Version is reported to the editor.
	Version string
}

// The protocol's own error codes.
const (
	codeNotInitialized = -32002
	codeRequestFailed  = -32803
)

const maxChecks = 4

type server struct {
	opts       Options
	background sync.WaitGroup
	slots      chan struct{} // one for each check under way

	mu                  sync.Mutex
	documents           map[string]*document // by path
	initialized, closed bool
	canWatch            bool
	abandoned           bool // told to exit without a shutdown
}

// Serve speaks the Language Server Protocol until the editor says exit, in ends
// or ctx is done. It leaves no worker running.
func Serve(ctx context.Context, in io.Reader, out io.Writer, opts Options) error {
	if len(opts.Worker) == 0 {
		return errors.New("lsp: Options.Worker is empty")
	}
	s := &server{opts: opts, slots: make(chan struct{}, maxChecks), documents: map[string]*document{}}
	<-jsonrpc2.NewConn(ctx, newStream(in, out), s).DisconnectNotify()
	s.mu.Lock()
	s.closed = true
	abandoned := s.abandoned
	s.mu.Unlock()
	s.background.Wait()
	if abandoned {
		return errors.New("the editor sent exit without shutdown")
	}
	return ctx.Err()
}

// A slow result is computed in the background, so that other requests go on.
type slow func() (any, error)

// Handle serves one message. Messages come in order, one at a time.
func (s *server) Handle(ctx context.Context, conn *jsonrpc2.Conn, req *jsonrpc2.Request) {
	// A write that fails means that the editor has gone, which the next read finds.
	reply := func(result any, err error) {
		refusal, ok := errors.AsType[*jsonrpc2.Error](err)
		switch {
		case req.Notif:
		case ok:
			_ = conn.ReplyWithError(ctx, req.ID, refusal)
		case err != nil:
			_ = conn.ReplyWithError(ctx, req.ID, failure(codeRequestFailed, "%v", err))
		default:
			_ = conn.Reply(ctx, req.ID, message{result})
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	defer func() {
		if fault := recover(); fault != nil {
			reply(nil, failure(jsonrpc2.CodeInternalError, "internal error: %v", fault))
		}
	}()
	result, err := s.dispatch(ctx, conn, req)
	if compute, ok := result.(slow); ok {
		s.background.Go(func() { reply(compute()) })
	} else {
		reply(result, err)
	}
}

func (s *server) dispatch(ctx context.Context, conn *jsonrpc2.Conn, req *jsonrpc2.Request) (any, error) {
	switch {
	case req.Method == "exit":
		s.abandoned = !s.closed
		return nil, conn.Close()
	case s.closed:
		return nil, failure(jsonrpc2.CodeInvalidRequest, "the server has shut down")
	case !s.initialized && req.Method != "initialize":
		return nil, failure(codeNotInitialized, "the first request must be initialize")
	}
	var args arguments
	if req.Params != nil {
		if err := json.Unmarshal(*req.Params, &args); err != nil {
			return nil, failure(jsonrpc2.CodeInvalidParams, "%s: %v", req.Method, err)
		}
	}
	switch req.Method {
	case "initialize":
		s.initialized, s.canWatch = true, args.Capabilities.Workspace.DidChangeWatchedFiles.DynamicRegistration
		return map[string]any{
			"capabilities": json.RawMessage(capabilities),
			"serverInfo":   map[string]string{"name": "lingo", "version": s.opts.Version},
		}, nil
	case "initialized":
		if s.canWatch {
			_, err := conn.DispatchCall(ctx, "client/registerCapability", json.RawMessage(watchStarFiles))
			return nil, err
		}
	case "shutdown":
		s.closed = true
		for _, d := range s.documents {
			d.cancel()
		}
	case "textDocument/didOpen", "textDocument/didChange", "textDocument/didSave", "textDocument/didClose":
		return nil, s.synchronize(ctx, conn, req.Method, args)
	case "workspace/didChangeWatchedFiles":
		for _, change := range args.Changes {
			s.changed(ctx, conn, pathOf(change.URI))
		}
	case "textDocument/completion":
		return ask(s, args, (*file).complete)
	case "textDocument/hover":
		return ask(s, args, (*file).hover)
	case "textDocument/definition":
		return ask(s, args, (*file).definition)
	case "textDocument/formatting":
		d, err := s.document(args)
		if err != nil {
			return nil, err
		}
		j := job{Format: true, Path: d.path, Files: &workspace{Buffers: map[string]buffer{d.path: d.buffer}}}
		return slow(func() (any, error) { return s.format(ctx, j) }), nil
	default:
		return nil, failure(jsonrpc2.CodeMethodNotFound, "the server has no method %q", req.Method)
	}
	return nil, nil
}

// ask answers a question about a position.
func ask[T any](s *server, args arguments, answer func(f *file, offset int) T) (any, error) {
	d, err := s.document(args)
	if err != nil {
		return nil, err
	}
	f := s.snapshot().open(d.path)
	if f == nil {
		return nil, nil // too large, or not text, as its diagnostic says
	}
	return answer(f, offsetOf(f.Text, args.Position)), nil
}

// format returns the edit that formats a buffer, keeping its line endings.
func (s *server) format(ctx context.Context, j job) ([]protocol.TextEdit, error) {
	done, err := j.run(ctx, s.opts.Worker)
	if err != nil {
		return nil, err
	}
	old := j.Files.Buffers[j.Path].Text
	if strings.Contains(old, "\r\n") {
		done.Formatted = bytes.ReplaceAll(bytes.ReplaceAll(done.Formatted, []byte("\r\n"), []byte("\n")), []byte("\n"), []byte("\r\n"))
	}
	if string(done.Formatted) == old {
		return []protocol.TextEdit{}, nil
	}
	return []protocol.TextEdit{{Range: rangeOf(old, 0, len(old)), NewText: string(done.Formatted)}}, nil
}
