package pretrained

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// A config is what transformers keeps beside tokenizer.json, and lays over it.
type config struct {
	Class              string             `json:"tokenizer_class"`
	ModelMaxLength     float64            `json:"model_max_length"`
	TruncationSide     string             `json:"truncation_side"`
	AddedTokens        map[int]addedToken `json:"added_tokens_decoder"`
	SplitSpecialTokens bool               `json:"split_special_tokens"`
	CleanUpSpaces      bool               `json:"clean_up_tokenization_spaces"`
	AddPrefixSpace     *bool              `json:"add_prefix_space"`
	Legacy             bool               `json:"legacy"`
	DoLowerCase        *bool              `json:"do_lower_case"`
	StripAccents       *bool              `json:"strip_accents"`
	ChineseChars       *bool              `json:"tokenize_chinese_chars"`
	ChatTemplate       jsontext.Value     `json:"chat_template"`

	named        map[string]addedToken // by role; one without content says that there is none
	extra        []addedToken
	chatTemplate string
}

var roleNames = []string{"bos", "eos", "unk", "sep", "pad", "cls", "mask"}

func parseConfig(files map[string][]byte) (*config, error) {
	c := &config{named: map[string]addedToken{}}
	steps := []struct {
		file  string
		parse func([]byte) error
	}{
		{configFile, func(content []byte) error {
			return cmp.Or(unmarshal(content, c), c.parseSpecial(content), c.chooseTemplate())
		}},
		{specialTokensFile, c.parseSpecial},
		{addedTokensFile, c.parseAdded},
		{chatTemplateFile, func(content []byte) error { c.chatTemplate = string(withoutMark(content)); return nil }},
	}
	for _, step := range steps {
		outdated := c.AddedTokens != nil && (step.file == specialTokensFile || step.file == addedTokensFile)
		if content, ok := files[step.file]; ok && !outdated {
			if err := step.parse(content); err != nil {
				return nil, fmt.Errorf("%s: %w", step.file, err)
			}
		}
	}
	return c, nil
}

// parseSpecial reads the members that name special tokens.
func (c *config) parseSpecial(content []byte) error {
	var members map[string]jsontext.Value
	if err := unmarshal(content, &members); err != nil {
		return err
	}
	for _, role := range roleNames {
		if value, ok := members[role+"_token"]; ok {
			token, err := specialToken(value)
			if err != nil {
				return fmt.Errorf("%s_token: %w", role, err)
			}
			c.named[role] = token
		}
	}
	for _, name := range []string{"additional_special_tokens", "extra_special_tokens"} {
		var list []jsontext.Value
		var byName map[string]jsontext.Value
		if unmarshal(members[name], &list) != nil && unmarshal(members[name], &byName) == nil {
			for _, key := range slices.Sorted(maps.Keys(byName)) {
				list = append(list, byName[key])
			}
		}
		tokens, err := parseAll(list, specialToken)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		c.extra = append(c.extra, tokens...)
	}
	return nil
}

// specialToken reads a token that is text, null, or an object with its settings.
func specialToken(value jsontext.Value) (token addedToken, err error) {
	if value.Kind() == '{' {
		err = unmarshal(value, &token)
	} else {
		err = unmarshal(value, &token.Content)
	}
	token.Special = true
	return token, err
}

func (c *config) parseAdded(content []byte) error {
	var ids map[string]int
	err := unmarshal(content, &ids)
	c.AddedTokens = map[int]addedToken{}
	for text, id := range ids {
		special := slices.ContainsFunc(slices.AppendSeq(slices.Clone(c.extra), maps.Values(c.named)), addedToken{Content: text}.isSame)
		c.AddedTokens[id] = addedToken{Content: text, Normalized: !special, Special: special}
	}
	return err
}

// chooseTemplate takes the only chat template, or the default one of several.
func (c *config) chooseTemplate() error {
	switch c.ChatTemplate.Kind() {
	case 0, 'n':
		return nil
	case '"':
		return unmarshal(c.ChatTemplate, &c.chatTemplate)
	}
	var all []struct {
		Name     string `json:"name"`
		Template string `json:"template"`
	}
	err := unmarshal(c.ChatTemplate, &all)
	for _, t := range all {
		if t.Name == "default" {
			c.chatTemplate = t.Template
		}
	}
	return err
}

// maxLength is 0 for the huge number by which transformers says that there is none.
func (c *config) maxLength() int {
	if c.ModelMaxLength < 0 || c.ModelMaxLength > maxIDs {
		return 0
	}
	return int(c.ModelMaxLength)
}

// adjust rebuilds a pipeline that was converted from Llama's SentencePiece model, as transformers
// does. The file's own would put a space after each special token.
func (c *config) adjust(p *pipeline) {
	if !strings.HasPrefix(c.Class, "LlamaTokenizer") || !p.Model.ByteFallback {
		return
	}
	scheme := "first"
	if c.AddPrefixSpace != nil && !*c.AddPrefixSpace {
		scheme = "never"
	} else if c.Legacy {
		scheme = "always"
	}
	p.Normalizer = nil
	p.PreTokenizer = fmt.Appendf(nil, `{"type": "Metaspace", "replacement": "▁", "prepend_scheme": %q, "split": false}`, scheme)
}

// roles returns the special tokens by role. Those that the config leaves out have the
// defaults of transformers for the kind of model, which one of the added tokens tells.
func (c *config) roles(added []addedToken) map[string]addedToken {
	has := func(text string) bool { return slices.ContainsFunc(added, addedToken{Content: text}.isSame) }
	var defaults map[string]string
	switch {
	case has("[CLS]") && !has("<unk>"):
		defaults = map[string]string{"unk": "[UNK]", "sep": "[SEP]", "pad": "[PAD]", "cls": "[CLS]", "mask": "[MASK]"}
	case has("<mask>") && has("<s>"):
		defaults = map[string]string{"bos": "<s>", "eos": "</s>", "unk": "<unk>", "sep": "</s>", "pad": "<pad>", "cls": "<s>", "mask": "<mask>"}
	case has("</s>"):
		defaults = map[string]string{"bos": "<s>", "eos": "</s>", "unk": "<unk>", "pad": "<pad>"}
	default:
		defaults = map[string]string{"bos": "<|endoftext|>", "eos": "<|endoftext|>", "unk": "<|endoftext|>"}
	}
	roles := map[string]addedToken{}
	for role, text := range defaults {
		if has(text) || strings.HasPrefix(text, "[") { // BERT's need not be listed as added
			roles[role] = addedToken{Content: text, Special: true}
		}
	}
	maps.Copy(roles, c.named)
	maps.DeleteFunc(roles, func(_ string, token addedToken) bool { return token.Content == "" })
	return roles
}

// withAdded returns the added tokens of the file, and then those that only the config has.
func (c *config) withAdded(added []addedToken, roles map[string]addedToken) []addedToken {
	for _, id := range slices.Sorted(maps.Keys(c.AddedTokens)) {
		added = append(added, c.AddedTokens[id]) // its settings win
	}
	var special []addedToken
	for _, role := range roleNames {
		special = append(special, roles[role])
	}
	for _, token := range append(special, c.extra...) {
		if !slices.ContainsFunc(added, token.isSame) {
			added = append(added, token)
		}
	}
	return added
}

// override returns the config's value of a setting if it has one, and else the file's.
func override(own bool, configured *bool) bool { return *cmp.Or(configured, &own) }
