package inputs

import "github.com/lingo/lingo/runtime/input"

// portionedFiles is [input.FileBase] for an input that can keep to a portion.
type portionedFiles struct {
	input.PortionBase
	FlushEveryN       int `param:"flush_every_n" min:"0" doc:"Emit the part-filled batches after every this many records, skipped ones included. 0 does so only at the end of an epoch."`
	NumBatcherThreads int `param:"num_batcher_threads,operational" min:"1" max:"256" doc:"Threads that decode records into batches. The batches are the same for any number."`
}

// givePortion has each of an input's leaves keep to the portion of p.
func givePortion(in input.Input, p *input.PortionBase) error {
	for _, leaf := range input.Leaves(in) {
		var own *[]float64
		switch leaf := leaf.(type) {
		case *TextStream:
			own = &leaf.Portion
		case interface{ InputPortion() *input.PortionBase }:
			own, leaf.InputPortion().PortionSeed = &leaf.InputPortion().Portion, p.PortionSeed
		default:
			return p.Errorf("portion", "cannot be applied to %s, whose class has no portion", leaf.InputBase().Path())
		}
		if *own != nil && ((*own)[0] > 0 || (*own)[1] < 1) {
			return p.Errorf("portion", "is also set in %s; remove either", leaf.InputBase().Path())
		}
		*own = p.Portion
	}
	return nil
}

// portionOf words the data that an input reads of some files.
func portionOf(portion []float64, files string) string {
	if portion == nil {
		return files
	}
	return "this portion of " + files
}
