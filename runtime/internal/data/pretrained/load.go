package pretrained

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/lingo/lingo/runtime/internal/store/hub"
)

// The files of a tokenizer.
const (
	tokenizerFile     = "tokenizer.json"
	wordPiecesFile    = "vocab.txt" // stands in for tokenizerFile in older models of BERT's kind
	configFile        = "tokenizer_config.json"
	specialTokensFile = "special_tokens_map.json"
	addedTokensFile   = "added_tokens.json"
	chatTemplateFile  = "chat_template.jinja"
)

var fileNames = []string{tokenizerFile, wordPiecesFile, addedTokensFile, configFile, specialTokensFile, chatTemplateFile}

// Load reads a model's tokenizer.
func Load(ctx context.Context, m *hub.Model) (*Tokenizer, error) {
	files, err := ReadFiles(ctx, m)
	if err != nil {
		return nil, err
	}
	t, err := Parse(files)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", m, err)
	}
	return t, nil
}

// ReadFiles returns the files of a model's tokenizer, for [Parse].
func ReadFiles(ctx context.Context, m *hub.Model) (map[string][]byte, error) {
	files := map[string][]byte{}
	var lacking error
	for _, name := range fileNames {
		if files[tokenizerFile] != nil && (name == wordPiecesFile || name == addedTokensFile) {
			continue
		}
		switch content, err := m.Read(ctx, name); {
		case err == nil:
			files[name] = content
		case !errors.Is(err, fs.ErrNotExist):
			return nil, err
		case name == tokenizerFile:
			lacking = err
		}
	}
	if lacking != nil && files[wordPiecesFile] == nil {
		return nil, fmt.Errorf("%w; if its tokenizer is in an older format, save_pretrained of transformers writes that file", lacking)
	}
	return files, nil
}

// A pipeline is the content of tokenizer.json. Its truncation and padding are
// left out, as transformers leaves them: an input's params decide those.
type pipeline struct {
	AddedTokens   []addedToken   `json:"added_tokens"`
	Normalizer    jsontext.Value `json:"normalizer"`
	PreTokenizer  jsontext.Value `json:"pre_tokenizer"`
	Model         *modelSpec     `json:"model"`
	PostProcessor jsontext.Value `json:"post_processor"`
	Decoder       jsontext.Value `json:"decoder"`
}

// Parse is the inverse of [Tokenizer.Files].
func Parse(files map[string][]byte) (*Tokenizer, error) {
	for name, content := range files {
		switch {
		case !slices.Contains(fileNames, name): // An export writes them by these names.
			return nil, fmt.Errorf("%q is not one of a tokenizer's files", name)
		case !utf8.Valid(content):
			return nil, fmt.Errorf("%s is not valid UTF-8", name)
		case bytes.HasPrefix(content, []byte("version https://git-lfs")):
			return nil, fmt.Errorf("%s is only a pointer of Git LFS; run `git lfs pull`", name)
		}
	}
	c, err := parseConfig(files)
	if err != nil {
		return nil, err
	}
	var p pipeline
	name := tokenizerFile
	if files[name] != nil {
		err = unmarshal(files[name], &p)
	} else {
		name = wordPiecesFile
		p, err = bertPipeline(string(withoutMark(files[name])), c)
	}
	t := &Tokenizer{files: files, maxLength: c.maxLength(), cutsStart: c.TruncationSide == "left"}
	if err == nil {
		err = t.build(p, c)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return t, nil
}

func (t *Tokenizer) build(p pipeline, c *config) (err error) {
	if p.Model == nil {
		return errors.New("has no model")
	}
	c.adjust(&p)
	var ids map[string]int32
	if t.model, ids, err = p.Model.build(); err != nil {
		return fmt.Errorf("model: %w", err)
	}
	if t.normalize, err = parseNormalizer(p.Normalizer, c); err != nil {
		return fmt.Errorf("normalizer: %w", err)
	}
	if t.preTokenize, err = parsePreTokenizer(p.PreTokenizer, c); err != nil {
		return fmt.Errorf("pre_tokenizer: %w", err)
	}
	if t.decode, err = parseDecoder(p.Decoder); err != nil {
		return fmt.Errorf("decoder: %w", err)
	}
	t.tokens = p.Model.tokens
	roles := c.roles(p.AddedTokens)
	if ids, err = t.add(c.withAdded(p.AddedTokens, roles), ids, c.SplitSpecialTokens); err != nil {
		return fmt.Errorf("added_tokens: %w", err)
	}
	t.roles = map[string]int32{}
	for role, token := range roles {
		t.roles[role] = ids[token.Content]
	}
	if err := t.parsePostProcessor(p.PostProcessor); err != nil {
		return fmt.Errorf("post_processor: %w", err)
	}
	_, isBPE := t.model.(*bpe)
	t.cleansUp = c.CleanUpSpaces && !isBPE
	t.chat = newChatTemplate(c.chatTemplate, roles)
	return nil
}

// bertPipeline returns what transformers makes of a file with a token on each line.
func bertPipeline(lines string, c *config) (p pipeline, err error) {
	switch strings.TrimSuffix(c.Class, "Fast") {
	case "", "BertTokenizer", "DistilBertTokenizer", "ElectraTokenizer", "MobileBertTokenizer":
	default:
		return p, fmt.Errorf("the tokenizer_class %s is not implemented without a %s", c.Class, tokenizerFile)
	}
	p.Model = &modelSpec{Type: "WordPiece", ids: map[string]int32{}}
	for line := range strings.Lines(lines) {
		token := strings.TrimRight(line, "\r\n")
		p.Model.ids[token] = int32(len(p.Model.tokens))
		p.Model.tokens = append(p.Model.tokens, token)
	}
	roles := c.roles([]addedToken{{Content: "[CLS]"}})
	for _, role := range []string{"unk", "cls", "sep"} {
		if _, ok := p.Model.ids[roles[role].Content]; !ok {
			return p, fmt.Errorf("lacks the %s_token, %q", role, roles[role].Content)
		}
	}
	for _, role := range roleNames {
		if token, ok := roles[role]; ok {
			p.AddedTokens = append(p.AddedTokens, token)
		}
	}
	p.Model.UnkToken = new(roles["unk"].Content)
	p.Normalizer = jsontext.Value(`{"type": "BertNormalizer", "clean_text": true, "handle_chinese_chars": true, "lowercase": true}`)
	p.PreTokenizer = jsontext.Value(`{"type": "BertPreTokenizer"}`)
	p.Decoder = jsontext.Value(`{"type": "WordPiece", "prefix": "##", "cleanup": true}`)
	p.PostProcessor = fmt.Appendf(nil, `{"type": "BertProcessing", "cls": ["", %d], "sep": ["", %d]}`, p.Model.ids[roles["cls"].Content], p.Model.ids[roles["sep"].Content])
	return p, nil
}

// withoutMark drops the byte order mark that some editors add.
func withoutMark(content []byte) []byte { return bytes.TrimPrefix(content, []byte("\ufeff")) }

// unmarshal reads JSON, and names the member at fault in the file's terms.
func unmarshal[T any](content []byte, into *T, options ...json.Options) error {
	err := json.Unmarshal(withoutMark(content), into, append(options, jsontext.AllowDuplicateNames(true))...)
	if e, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Errorf("is damaged or cut off at byte %d: %w", e.ByteOffset, e.Err)
	}
	e, ok := errors.AsType[*json.SemanticError](err)
	switch {
	case !ok:
		return err
	case errors.Is(e.Err, json.ErrUnknownName):
		return fmt.Errorf("the setting %q is not implemented", e.JSONPointer.LastToken())
	}
	return fmt.Errorf("has a value of the wrong kind at %q", e.JSONPointer)
}

// stageOf reads a stage of the pipeline into the settings of all its types, once it is known to
// be of one of those. It returns the type, which is "" if there is no such stage.
func stageOf[T any](content jsontext.Value, settings *T, types ...string) (string, error) {
	var stage *struct {
		Type string `json:"type"`
	}
	if len(content) == 0 {
		return "", nil
	}
	if err := unmarshal(content, &stage); err != nil || stage == nil {
		return "", err
	}
	if slices.Contains(types, stage.Type) {
		return stage.Type, unmarshal(content, settings, json.RejectUnknownMembers(true))
	}
	return "", fmt.Errorf("the type %q is not implemented; lingo has %s", stage.Type, strings.Join(types, ", "))
}

// parseAll parses the stages of a Sequence.
func parseAll[T any](contents []jsontext.Value, parse func(jsontext.Value) (T, error)) ([]T, error) {
	stages := make([]T, len(contents))
	for i, content := range contents {
		var err error
		if stages[i], err = parse(content); err != nil {
			return nil, err
		}
	}
	return stages, nil
}
