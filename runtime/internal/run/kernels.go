package run

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/lingo/lingo/runtime/internal/device"
	"github.com/lingo/lingo/runtime/internal/store/checkpoint"
	"github.com/lingo/lingo/runtime/internal/store/rundir"
	"github.com/lingo/lingo/runtime/internal/usage"
)

// A GPU's fast kernels round differently from their plain twins. So checkpoints
// say which each rank has used, and a resume keeps to them.

// withKernels fills in the kernels of a checkpoint that a GPU wrote before there were fast ones.
func (f *folder) withKernels(from checkpoint.State) (checkpoint.State, error) {
	if from.Kernels != nil || f.saved == nil {
		return from, nil
	}
	info, err := f.Info()
	if err != nil {
		return from, err
	}
	if strings.HasPrefix(writerOf(info, from.Step).Device, "cuda") {
		*from.Kernels.Ensure(device.OtherKernels) = device.PlainKernel
	}
	return from, nil
}

// writerOf returns the command that saved a step.
func writerOf(info *rundir.Info, step int) (writer rundir.Launch) {
	for _, launch := range append([]rundir.Launch{info.Launch}, info.Resumes...) {
		if launch.FromStep < step {
			writer = launch
		}
	}
	return writer
}

// keepKernels has the device choose as the run has so far. It returns a function that gives
// all ranks' choices for a checkpoint, or nil if the device makes none.
func (s *session) keepKernels() func() (checkpoint.Named[string], error) {
	chooser, ok := s.engine.KernelChooser()
	if !ok {
		return nil
	}
	chooser.KeepKernels(kernelsOfRank(s.from.Kernels, s.ranks.Rank()))
	last := s.from.Kernels
	return func() (checkpoint.Named[string], error) {
		all, err := s.ranks.Gather(json.Marshal(chooser.Kernels()))
		byRank := make([]device.Kernels, len(all))
		for rank := 0; rank < len(all) && err == nil; rank++ {
			err = json.Unmarshal(all[rank], &byRank[rank])
		}
		if err != nil {
			return nil, err
		}
		joined := joinKernels(byRank)
		for _, key := range slices.Sorted(maps.Keys(joined)) {
			if name, rank, differs := strings.Cut(key, "@"); differs && last[key] == nil && s.ranks.Leads() {
				usage.Logf(s.opts.Log, "warning: ranks 0 and %s differ in whether they use the GPU kernel %s; check their cards with lingo devices --check", rank, name)
			}
		}
		last = joined
		return joined, nil
	}
}

// joinKernels returns checkpoint.State.Kernels. A kernel that rank 0 has not needed gets the choice of the first rank that has.
func joinKernels(byRank []device.Kernels) checkpoint.Named[string] {
	joined := checkpoint.Named[string]{}
	for rank, kernels := range byRank {
		for name, choice := range kernels {
			if first := joined[name]; first == nil {
				joined[name] = &choice
			} else if *first != choice {
				joined[fmt.Sprint(name, "@", rank)] = &choice
			}
		}
	}
	return joined
}

func kernelsOfRank(joined checkpoint.Named[string], rank int) device.Kernels {
	common, own := device.Kernels{}, device.Kernels{}
	for key, choice := range joined {
		if name, owner, differs := strings.Cut(key, "@"); !differs {
			common[name] = *choice
		} else if owner == strconv.Itoa(rank) {
			own[name] = *choice
		}
	}
	maps.Copy(common, own)
	return common
}
