package lsp

import (
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/sourcegraph/jsonrpc2"
)

func FuzzStream(f *testing.F) {
	f.Add("Content-Length: 3\r\n\r\n{]}content-length:21\n\n" + `{"id":1,"method":"a"}`)
	f.Fuzz(func(t *testing.T, input string) {
		s := newStream(strings.NewReader(input), io.Discard)
		var err error
		for err == nil {
			err = s.ReadObject(new(jsonrpc2.Request))
		}
		if !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("got %v, want only the end of the input to end the stream", err)
		}
	})
}
