package input

import "github.com/lingo/lingo/registry"

func init() { registry.Family[Input]("input") }

// Base holds the params that every input has.
type Base struct {
	registry.Node
	NumSamples int  `param:"num_samples,operational" min:"0" doc:"Samples in the data, which must agree. 0 counts them when the run starts."`
	RandomSeed *int `param:"random_seed,inherit" doc:"Seeds the order of the samples in training. None means as the parent."`
}

// InputBase returns b, so that embedding a Base provides the method.
func (b *Base) InputBase() *Base { return b }

// Suits implements [Input] for an input that can feed any task.
func (*Base) Suits(Limits) error { return nil }

// FileBase holds the params of inputs that read records from files and batch
// them. A class that embeds it registers a default NumBatcherThreads.
type FileBase struct {
	Base
	FlushEveryN       int `param:"flush_every_n" min:"0" doc:"Emit the part-filled batches after every this many records, skipped ones included. 0 does so only at the end of an epoch."`
	NumBatcherThreads int `param:"num_batcher_threads,operational" min:"1" max:"256" doc:"Threads that decode records into batches. The batches are the same for any number."`
}
