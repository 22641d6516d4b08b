package lsp

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/sourcegraph/jsonrpc2"
	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"
)

// debounce is how long typing must pause before a check starts.
const debounce = 150 * time.Millisecond

// A document is an open file.
type document struct {
	buffer
	path    string
	version int32
	cancel  context.CancelFunc // ends its check, if one is waiting or under way
	reads   []string           // the files that its last check asked for; nil until that is known
}

func (s *server) document(args arguments) (*document, error) {
	d, ok := s.documents[pathOf(args.TextDocument.URI)]
	if !ok {
		return nil, failure(jsonrpc2.CodeInvalidParams, "the document %q is not open", args.TextDocument.URI)
	}
	return d, nil
}

func (s *server) snapshot() *workspace {
	w := &workspace{Buffers: map[string]buffer{}}
	for path, d := range s.documents {
		w.Buffers[path] = d.buffer
	}
	return w
}

// synchronize follows the editor as it opens, changes, saves or closes a file.
func (s *server) synchronize(ctx context.Context, conn *jsonrpc2.Conn, method string, args arguments) error {
	sent := args.TextDocument
	path := pathOf(sent.URI)
	if method == "textDocument/didOpen" && s.documents[path] == nil {
		s.documents[path] = &document{path: path, cancel: func() {}}
	}
	d, err := s.document(args)
	if err != nil {
		return err
	}
	defer s.changed(ctx, conn, path)
	switch method {
	case "textDocument/didOpen":
		d.buffer, d.version = buffer{sent.URI, sent.Text}, sent.Version
	case "textDocument/didChange":
		d.version = sent.Version
		for _, change := range args.ContentChanges {
			start, end := 0, len(d.Text)
			if change.Range != nil {
				start, end = offsetOf(d.Text, change.Range.Start), offsetOf(d.Text, change.Range.End)
			}
			d.Text = d.Text[:start] + change.Text + d.Text[max(start, end):]
		}
	case "textDocument/didClose":
		d.cancel()
		delete(s.documents, path)
		return publish(ctx, conn, protocol.PublishDiagnosticsParams{URI: uri.URI(d.URI)})
	}
	return nil
}

// changed checks anew each document that may depend on the file at path.
func (s *server) changed(ctx context.Context, conn *jsonrpc2.Conn, path string) {
	for _, d := range s.documents {
		if d.path == path || slices.Contains(d.reads, path) || d.reads == nil && strings.Contains(d.Text, "load") {
			d.cancel()
			ctx, cancel := context.WithCancel(ctx)
			d.cancel, d.reads = cancel, nil
			s.background.Go(func() {
				defer cancel()
				s.check(ctx, conn, d)
			})
		}
	}
}

// check publishes a document's diagnostics, unless a change cancels ctx first.
func (s *server) check(ctx context.Context, conn *jsonrpc2.Conn, d *document) {
	select {
	case <-ctx.Done():
		return
	case <-time.After(debounce):
	}
	select {
	case <-ctx.Done():
		return
	case s.slots <- struct{}{}:
		defer func() { <-s.slots }()
	}
	s.mu.Lock()
	j := job{Path: d.path, Files: s.snapshot()}
	s.mu.Unlock()

	done, err := j.run(ctx, s.opts.Worker)
	if err != nil {
		done.Diagnostics = []protocol.Diagnostic{errorDiagnostic(err.Error())}
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if ctx.Err() == nil {
		d.reads = done.Reads
		p := protocol.PublishDiagnosticsParams{URI: uri.URI(d.URI), Version: protocol.NewOptional(d.version), Diagnostics: done.Diagnostics}
		_ = publish(ctx, conn, p) // fails only if the editor has gone
	}
}

func publish(ctx context.Context, conn *jsonrpc2.Conn, p protocol.PublishDiagnosticsParams) error {
	if p.Diagnostics == nil {
		p.Diagnostics = []protocol.Diagnostic{}
	}
	return conn.Notify(ctx, "textDocument/publishDiagnostics", message{p})
}
