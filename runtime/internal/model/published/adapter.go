package published

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/store/safetensors"
)

// An Adapter is a tuned model as PEFT keeps it: what sets it apart from the published one.
type Adapter struct {
	Config  AdapterConfig
	Entries []safetensors.Entry
	Values  [][]float32 // of each entry
}

// An AdapterConfig is the part of PEFT's LoraConfig that is not at its default.
type AdapterConfig struct {
	Type     string   `json:"peft_type"`
	Task     *string  `json:"task_type"`
	Base     string   `json:"base_model_name_or_path"`
	Revision string   `json:"revision,omitempty"`
	Rank     int      `json:"r"`
	Alpha    float64  `json:"lora_alpha"`
	Dropout  float64  `json:"lora_dropout"`
	Conv1D   bool     `json:"fan_in_fan_out"`
	Targets  []string `json:"target_modules"`
	Saved    []string `json:"modules_to_save"`
	// Ranks and Alphas are those of the modules that differ, by pattern.
	Ranks  map[string]int     `json:"rank_pattern"`
	Alphas map[string]float64 `json:"alpha_pattern"`
}

// peftPrefix comes before the name that a tensor has in transformers.
const peftPrefix = "base_model.model."

var peftTasks = map[string]string{
	"LMHeadModel": "CAUSAL_LM", "ForCausalLM": "CAUSAL_LM", "ForConditionalGeneration": "SEQ_2_SEQ_LM",
	"ForSequenceClassification": "SEQ_CLS", "ForTokenClassification": "TOKEN_CLS",
}

// A Tuned is the weights of a model that started from published ones.
type Tuned struct {
	Adapters map[string]*ir.Adapter // by the path of their matrix
	// Changed reports whether a variable, without its adapter, is not as it is published.
	Changed func(variable string) (bool, error)
	Read    func(variable string, values []float32) error
}

// Adapter runs the rules backwards on a model's adapters, and on the modules that it has changed.
func (m Mapping) Adapter(tuned Tuned) (*Adapter, error) {
	a := &Adapter{Config: AdapterConfig{Type: "LORA", Ranks: map[string]int{}, Alphas: map[string]float64{}}}
	for suffix, task := range peftTasks {
		if strings.HasSuffix(m.From.Architecture, suffix) {
			a.Config.Task = &task
		}
	}
	tensors := slices.Clone(m.Tensors)
	for i, t := range tensors {
		tensors[i].Name = m.From.InMemory(t.Name)
	}
	for _, t := range tensors {
		for _, name := range t.Variables {
			if changed, err := tuned.Changed(name); err != nil {
				return nil, err
			} else if module := savedModule(t); (changed || a.Config.alwaysSaves(module)) && !slices.Contains(a.Config.Saved, module) {
				a.Config.Saved = append(a.Config.Saved, module)
			}
		}
	}
	for _, t := range tensors {
		var err error
		adapted := slices.ContainsFunc(t.Variables, func(name string) bool { return tuned.Adapters[name] != nil })
		switch saved := slices.ContainsFunc(a.Config.Saved, func(module string) bool { return strings.HasPrefix(t.Name, module+".") }); {
		case saved && (adapted || len(t.Rule.Tied) > 0):
			err = fmt.Errorf("PEFT would have to keep %s whole, which it cannot for a layer that has an adapter, or a tensor that is tied", moduleOf(t))
		case saved:
			var values []float32
			values, err = t.Assemble(tuned.Read)
			a.add(t.Name, values, t.Rule.Shape...)
		case adapted:
			err = a.adapt(t, tuned)
		}
		if err != nil {
			return nil, err
		}
	}
	return a, nil
}

func moduleOf(t Tensor) string { return t.Name[:max(strings.LastIndexByte(t.Name, '.'), 0)] }

// savedModule returns the module that PEFT keeps whole if t has changed. It takes a classifier for one, however many layers that has.
func savedModule(t Tensor) string {
	if top, _, _ := strings.Cut(t.Name, "."); top == "classifier" {
		return top
	}
	return moduleOf(t)
}

// alwaysSaves reports whether PEFT takes a module for a classifier's head, and so fails on an adapter that lacks it.
func (c *AdapterConfig) alwaysSaves(module string) bool {
	return c.Task != nil && strings.HasSuffix(*c.Task, "_CLS") && (strings.HasSuffix(module, "classifier") || strings.HasSuffix(module, "score"))
}

func (a *Adapter) add(name string, values []float32, shape ...int) {
	a.Entries = append(a.Entries, safetensors.Entry{Name: peftPrefix + name, DType: safetensors.Float32, Shape: shape})
	a.Values = append(a.Values, values)
}

// adapt adds the adapter of one tensor. Where that is split into several matrices, their
// adapters become one, whose rank is the sum of theirs and whose B is block diagonal.
func (a *Adapter) adapt(t Tensor, tuned Tuned) error {
	var first *ir.Adapter
	rank, outputs := 0, 0
	for part, name := range t.Variables {
		own := tuned.Adapters[name]
		if own != nil && (!own.Multiplies || t.Rule.Reshape != nil) {
			return fmt.Errorf("%s has an adapter, but is not the matrix of a linear layer", name)
		}
		if outputs += t.Rule.VariableShape(part)[1]; own != nil {
			first, rank = cmp.Or(first, own), rank+own.Rank()
		}
	}
	inputs := first.A.Shape[0]
	down, up := make([]float32, rank*inputs), make([]float32, outputs*rank) // PEFT's are the transposes of ours.
	row, column := 0, 0
	for part, name := range t.Variables {
		width := t.Rule.VariableShape(part)[1]
		if own := tuned.Adapters[name]; own != nil {
			ownA, ownB := make([]float32, own.A.Shape.Size()), make([]float32, own.B.Shape.Size())
			if err := errors.Join(tuned.Read(own.A.Path, ownA), tuned.Read(own.B.Path, ownB)); err != nil {
				return err
			}
			transpose(down[column*inputs:][:len(ownA)], ownA, own.A.Shape, []int{1, 0})
			for i, x := range ownB {
				up[(row+i%width)*rank+column+i/width] = x * float32(own.Scale()/first.Scale())
			}
			column += own.Rank()
		}
		row += width
	}
	module, c := moduleOf(t), &a.Config
	a.add(module+".lora_A.weight", down, rank, inputs)
	a.add(module+".lora_B.weight", up, outputs, rank)
	if c.Targets == nil {
		c.Rank, c.Alpha, c.Dropout, c.Conv1D = first.Rank(), first.Alpha, first.Dropout, t.Rule.Axes == nil
	}
	if c.Targets = append(c.Targets, module); rank != c.Rank || first.Alpha != c.Alpha || first.Rank() != rank {
		pattern := regexp.QuoteMeta(module)
		c.Ranks[pattern], c.Alphas[pattern] = rank, first.Scale()*float64(rank)
	}
	return nil
}
