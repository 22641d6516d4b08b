//go:build gpu

package cuda

import (
	"errors"
	"slices"

	"gorgonia.org/cu"

	"github.com/lingo/lingo/runtime/internal/device/cuda/kernel"
	"github.com/lingo/lingo/runtime/internal/device/cuda/nvrtc"
)

// modules holds the sources that have been compiled and loaded onto the card.
type modules struct {
	compiler *nvrtc.Compiler
	loaded   []cu.Module
	holding  map[kernel.Source]cu.Module
}

func newModules(compiler *nvrtc.Compiler) modules {
	return modules{compiler: compiler, holding: map[kernel.Source]cu.Module{}}
}

// Precompile compiles sources into the cache on disk, on all cores. It makes no call of the
// driver, so it may run beside any other method. An error is left for the Bind that needs its source.
func (d *Device) Precompile(sources []kernel.Source) { _, _ = d.modules.compiler.Compile(sources) }

// functions returns the function of each command that is a call, at its index.
// The driver loads a function no later than this, so none is loaded in a capture.
func (m *modules) functions(commands []kernel.Command) ([]cu.Function, error) {
	if err := m.load(m.missing(commands)); err != nil {
		return nil, err
	}
	functions := make([]cu.Function, len(commands))
	for i, command := range commands {
		if call, ok := command.(kernel.Call); ok {
			var err error
			if functions[i], err = m.holding[call.Source].Function(call.Kernel); err != nil {
				return nil, while("finding the kernel "+call.Kernel, err)
			}
			if err := allowShared(functions[i], call.Shared); err != nil {
				return nil, while("giving shared memory to the kernel "+call.Kernel, err)
			}
		}
	}
	return functions, nil
}

// missing returns the sources that are yet to be loaded, in groups to be compiled
// as one. The generated ones are many and small, so they share a compiler's start.
func (m *modules) missing(commands []kernel.Command) [][]kernel.Source {
	var (
		groups    [][]kernel.Source
		generated []kernel.Source
		seen      = map[kernel.Source]bool{}
	)
	for _, command := range commands {
		call, ok := command.(kernel.Call)
		if _, held := m.holding[call.Source]; !ok || held || seen[call.Source] {
			continue
		}
		seen[call.Source] = true
		if call.Source.Generated {
			generated = append(generated, call.Source)
		} else {
			groups = append(groups, []kernel.Source{call.Source})
		}
	}
	if len(generated) > 0 {
		groups = slices.Insert(groups, 0, generated) // likely the slowest, so it starts first
	}
	return groups
}

func (m *modules) load(groups [][]kernel.Source) error {
	units := make([]kernel.Source, len(groups))
	for i, group := range groups {
		units[i] = nvrtc.Join(group)
	}
	images, err := m.compiler.Compile(units)
	if err != nil {
		return err
	}
	for i, image := range images {
		module, err := cu.LoadData(string(image))
		if err != nil {
			return while("loading "+units[i].Name+" from NVRTC "+m.compiler.Version()+" into a driver for CUDA "+driverVersion(), err)
		}
		m.loaded = append(m.loaded, module)
		for _, source := range groups[i] {
			m.holding[source] = module
		}
	}
	return nil
}

func (m *modules) unload() (err error) {
	for _, module := range m.loaded {
		err = errors.Join(err, module.Unload())
	}
	return err
}
