package lsp

import "go.lsp.dev/protocol"

// A message is one of the protocol's values, whose unions encoding/json cannot write.
type message struct{ value any }

func (m message) MarshalJSON() ([]byte, error) { return protocol.Marshal(m.value) }

func markdown(text string) *protocol.MarkupContent {
	return &protocol.MarkupContent{Kind: protocol.MarkupKindMarkdown, Value: text}
}

// arguments is the union of the params of the methods that the server has.
type arguments struct {
	TextDocument struct {
		URI     string
		Version int32
		Text    string
	}
	Position       protocol.Position
	ContentChanges []struct {
		Range *protocol.Range // nil for the whole document
		Text  string
	}
	Changes      []struct{ URI string }
	Capabilities struct {
		Workspace struct {
			DidChangeWatchedFiles struct{ DynamicRegistration bool }
		}
	}
}

const capabilities = `{
	"positionEncoding": "utf-16",
	"textDocumentSync": {"openClose": true, "change": 2, "save": true},
	"completionProvider": {"triggerCharacters": [".", "(", "\"", "'", "/"]},
	"hoverProvider": true,
	"definitionProvider": true,
	"documentFormattingProvider": true
}`

const watchStarFiles = `{"registrations": [{
	"id": "star",
	"method": "workspace/didChangeWatchedFiles",
	"registerOptions": {"watchers": [{"globPattern": "**/*.star"}]}
}]}`
