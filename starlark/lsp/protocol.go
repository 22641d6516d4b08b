package lsp

// The parts of the protocol's messages that the server uses.

type position struct {
	Line      int `json:"line"`
	Character int `json:"character"` // in UTF-16 units
}

type textRange struct {
	Start position `json:"start"`
	End   position `json:"end"`
}

type location struct {
	URI   string    `json:"uri"`
	Range textRange `json:"range"`
}

type textEdit struct {
	Range   textRange `json:"range"`
	NewText string    `json:"newText"`
}

type markup struct {
	Kind  string `json:"kind"`
	Value string `json:"value"`
}

// markdown returns nil for no text.
func markdown(text string) *markup {
	if text == "" {
		return nil
	}
	return &markup{"markdown", text}
}

// arguments is the union of the params of the methods that the server has.
type arguments struct {
	TextDocument struct {
		URI     string
		Version int
		Text    string
	}
	Position       position
	ContentChanges []struct {
		Range *textRange // nil for the whole document
		Text  string
	}
	Changes      []struct{ URI string }
	Capabilities struct {
		Workspace struct {
			DidChangeWatchedFiles struct{ DynamicRegistration bool }
		}
	}
}

const (
	severityError   = 1
	severityWarning = 2
)

type diagnostic struct {
	Range    textRange `json:"range"`
	Severity int       `json:"severity"`
	Source   string    `json:"source"`
	Message  string    `json:"message"`
	Related  []related `json:"relatedInformation,omitempty"`
}

type related struct {
	Location location `json:"location"`
	Message  string   `json:"message"`
}

type publication struct {
	URI         string       `json:"uri"`
	Version     int          `json:"version,omitempty"`
	Diagnostics []diagnostic `json:"diagnostics"`
}

type itemKind int

const (
	itemMethod   itemKind = 2
	itemFunction itemKind = 3
	itemField    itemKind = 5
	itemVariable itemKind = 6
	itemClass    itemKind = 7
	itemValue    itemKind = 12
	itemFile     itemKind = 17
	itemFolder   itemKind = 19
)

type completionItem struct {
	Label         string   `json:"label"`
	Kind          itemKind `json:"kind"`
	Detail        string   `json:"detail,omitempty"`
	Documentation *markup  `json:"documentation,omitempty"`
	SortText      string   `json:"sortText"`
	FilterText    string   `json:"filterText,omitempty"`
	TextEdit      textEdit `json:"textEdit"`
}

type hover struct {
	Contents *markup   `json:"contents"`
	Range    textRange `json:"range"`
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
