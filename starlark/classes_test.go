package starlark_test

import (
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/starlark"
)

// These classes stand in for the trainer's, and use every sort of field.

type (
	Layer       interface{ layer() }
	Optimizer   interface{ optimizer() }
	Initializer interface{ initializer() }
)

type Base struct {
	registry.Node
	Name       string      `param:"name"`
	ParamsInit Initializer `param:"params_init,inherit"`
	RandomSeed *int        `param:"random_seed,inherit"`
}

type layerBase struct{ Base }

func (layerBase) layer() {}

// Declared is what is built for a layer that a config declares.
type Declared struct{ layerBase }

func init() {
	registry.Adapter("layer", Declared{})
	starlark.RegisterKind(starlark.Kind{Name: "layer", Function: "forward", Params: []string{"p", "x"}})
}

type Dense struct {
	layerBase
	Units      int    `param:"units,required" min:"1"`
	Activation string `param:"activation" choices:"linear,relu,gelu"`
	Bias       bool   `param:"bias"`
}

type Conv2D struct {
	layerBase
	Filters int   `param:"filters,required" min:"1"`
	Kernel  []int `param:"kernel" min:"1" minlen:"1" maxlen:"2"`
}

type Dropout struct {
	layerBase
	Rate float64 `param:"rate" min:"0" below:"1"`
}

type Flatten struct{ layerBase }

type Sequential struct {
	layerBase
	Layers []Layer `param:"layers"`
}

type GaussianInit struct {
	registry.Node
	Scale float64 `param:"scale"`
}

func (GaussianInit) initializer() {}

type SGD struct{ registry.Node }

type Adam struct {
	registry.Node
	Beta1 float64 `param:"beta1" min:"0" below:"1"`
}

func (SGD) optimizer()  {}
func (Adam) optimizer() {}

type Learner struct {
	registry.Node
	LearningRate float64   `param:"learning_rate,required" above:"0"`
	Optimizer    Optimizer `param:"optimizer"`
}

type Train struct {
	registry.Node
	MaxSteps *int      `param:"max_steps,operational" min:"1"`
	Learner  []Learner `param:"learner,oneorlist,alias"`
}

type Text struct {
	registry.Node
	File      registry.File   `param:"file"`
	Extra     []registry.File `param:"extra"`
	BatchSize int             `param:"batch_size" min:"1"`
	Comment   *string         `param:"comment"`
}

type Task struct {
	Base
	Input   map[string]Text    `param:"input"`
	Layers  []Layer            `param:"layers"`
	Weights map[string]float64 `param:"weights"`
	Train   *Train             `param:"train"`
}

func init() {
	registry.Family[Layer]("layer")
	registry.Family[Optimizer]("optimizer")
	registry.Family[Initializer]("initializer")
	registry.Register(Dense{Activation: "linear", Bias: true})
	registry.Register(Conv2D{Kernel: []int{3, 3}})
	registry.Register(Dropout{Rate: 0.5})
	registry.Register(Flatten{})
	registry.Register(Sequential{})
	registry.Register(GaussianInit{Scale: 1})
	registry.Register(SGD{})
	registry.Register(Adam{Beta1: 0.9})
	registry.Register(Learner{Optimizer: &Adam{}})
	registry.Register(Train{})
	registry.Register(Text{BatchSize: 32})
	registry.Register(Task{})
}
