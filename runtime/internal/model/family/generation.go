package family

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// generation returns the settings by which transformers generates. Older models have them in their config.
func (d *Description) generation() (settings map[string]any, file string) {
	if settings, ok := d.Files[generationFile].(map[string]any); ok {
		return settings, generationFile
	}
	return d.Config, ConfigFile
}

// EndTokens returns those at which transformers ends a text.
func (d *Description) EndTokens() (ids []int32, err error) {
	settings, file := d.generation()
	given := settings["eos_token_id"]
	list, several := given.([]any)
	if !several && given != nil {
		list = []any{given}
	}
	for _, item := range list {
		number, _ := item.(json.Number)
		id, err := strconv.ParseInt(number.String(), 10, 32)
		if err != nil {
			return nil, fmt.Errorf("%s: %s has eos_token_id = %s, want an id or a list of ids", d.Source, file, literal(given))
		}
		ids = append(ids, int32(id))
	}
	return ids, nil
}

// AddEndToken has transformers end a text at one more token.
func (d *Description) AddEndToken(id int32) error {
	ids, err := d.EndTokens()
	if err != nil || slices.Contains(ids, id) {
		return err
	}
	settings, file := d.generation()
	if file != generationFile {
		settings = map[string]any{"bos_token_id": settings["bos_token_id"], "pad_token_id": settings["pad_token_id"]}
	}
	var list []any
	for _, id := range append(ids, id) {
		list = append(list, json.Number(strconv.Itoa(int(id))))
	}
	settings["eos_token_id"], d.Files[generationFile] = list, settings
	return nil
}

// inertInGeneration are the keys of generation_config.json that choose no token, or that lingo follows.
var inertInGeneration = strings.Fields(`transformers_version bos_token_id eos_token_id pad_token_id decoder_start_token_id
	use_cache cache_implementation output_attentions output_hidden_states output_scores return_dict_in_generate`)

// DecodingSettings spells those of generation_config.json by which transformers would choose other tokens than lingo does.
func (d *Description) DecodingSettings() (spelled []string) {
	settings, _ := d.Files[generationFile].(map[string]any)
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		if settings[key] != nil && !strings.HasPrefix(key, "_") && !slices.Contains(inertInGeneration, key) {
			spelled = append(spelled, key+" = "+literal(settings[key]))
		}
	}
	return spelled
}
