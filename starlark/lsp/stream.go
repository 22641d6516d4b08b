package lsp

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/sourcegraph/jsonrpc2"
)

const maxMessage = 64 << 20

// A stream frames messages. Unlike the library's, which ends the connection at
// a malformed message, it answers with an error and reads on.
type stream struct {
	in     *bufio.Reader
	header *regexp.Regexp

	writing sync.Mutex
	out     io.Writer
}

func newStream(in io.Reader, out io.Writer) *stream {
	// The header may follow the remains of a message whose length was wrong.
	return &stream{in: bufio.NewReader(in), out: out, header: regexp.MustCompile(`(?i)content-length:\s*(\d+)\s*$`)}
}

func (s *stream) ReadObject(v any) error {
	for {
		body, err := s.readFrame()
		if err == nil {
			err = decode(body, v)
		}
		refusal, ok := errors.AsType[*jsonrpc2.Error](err)
		if !ok {
			return err
		}
		var request struct{ ID *jsonrpc2.ID }
		if json.Unmarshal(body, &request) != nil {
			request.ID = nil
		}
		if err := s.WriteObject(map[string]any{"jsonrpc": "2.0", "id": request.ID, "error": refusal}); err != nil {
			return err
		}
	}
}

func decode(body []byte, v any) error {
	if !json.Valid(body) {
		return failure(jsonrpc2.CodeParseError, "the message is not JSON")
	}
	if err := json.Unmarshal(body, v); err != nil {
		return failure(jsonrpc2.CodeInvalidRequest, "the message is no request: %v", err)
	}
	return nil
}

func (s *stream) readFrame() ([]byte, error) {
	length := int64(-1)
	for begun := false; ; {
		line, err := s.in.ReadString('\n')
		if err != nil {
			return nil, err
		}
		blank := strings.TrimSpace(line) == ""
		if blank && begun {
			break
		}
		begun = !blank
		if match := s.header.FindStringSubmatch(line); match != nil {
			if n, err := strconv.ParseInt(match[1], 10, 32); err == nil {
				length = n
			}
		}
	}
	if length < 0 {
		return nil, failure(jsonrpc2.CodeParseError, "the message has no valid Content-Length")
	}
	if length > maxMessage {
		if _, err := io.CopyN(io.Discard, s.in, length); err != nil {
			return nil, err
		}
		return nil, failure(jsonrpc2.CodeInvalidRequest, "the message is larger than the limit of %d MiB", maxMessage>>20)
	}
	body := make([]byte, length)
	_, err := io.ReadFull(s.in, body)
	return body, err
}

func (s *stream) WriteObject(v any) error {
	body, err := json.Marshal(v)
	if err != nil {
		return err
	}
	s.writing.Lock()
	defer s.writing.Unlock()
	_, err = fmt.Fprintf(s.out, "Content-Length: %d\r\n\r\n%s", len(body), body)
	return err
}

// Close leaves the reader and the writer to their owner.
func (*stream) Close() error { return nil }

func failure(code int64, format string, args ...any) *jsonrpc2.Error {
	return &jsonrpc2.Error{Code: code, Message: fmt.Sprintf(format, args...)}
}
