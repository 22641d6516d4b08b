// Package input is what a source of data implements to feed a task.
//
// An [Input] is a registered class: it describes the data and touches none of
// it. Opening one gives a [Source], which reads an epoch at a time, on one
// goroutine and in an order that its [Pass] alone decides. The runtime adds the
// rest: prefetching, recycling batches, counting samples, checking num_samples
// and resuming in the middle of an epoch.
package input

// Input is a class that can fill a split of a task's input. For several replicas,
// the runtime multiplies its param batch_size or bucket_batch_limit by their
// number, and cuts each batch among them.
type Input interface {
	// InputBase is provided by embedding [Base] or [FileBase].
	InputBase() *Base
	// Suits refuses, from the config alone, a task that the input cannot feed.
	// Embedding [Base] provides one that refuses none.
	Suits(Limits) error
	// Layouts gives the features of a full batch, without Data, for each
	// bucket. It uses the config alone.
	Layouts(Limits) [][]Feature
	// Open finds the data and checks it, against the limits too.
	Open(Limits) (Source, error)
}

// A Replicator is an [Input] that can set the rows of its batches by some other param.
type Replicator interface {
	// Replicate multiplies the rows that such a param gives by the number of replicas.
	Replicate(replicas int)
}

// Limits is what a task demands of its data. The input enforces it, since only
// the input can name the file and the record at fault.
type Limits struct {
	// NumClasses is the number that all labels must be below, or 0 for any.
	NumClasses int
	// Regression means that labels are quantities, and not classes.
	Regression bool
	// NextTokens means that the labels of a text are its own next tokens.
	NextTokens bool
	// Translation means that the inputs and the labels are texts with lengths of their own, and each has an end token.
	Translation bool
	// SoftLabels means that the last axis of the labels has a probability for each class, and that those add up to 1.
	SoftLabels bool
	// MultiLabel means that the last axis of the labels has a number from 0 to 1 for each class.
	MultiLabel bool
	// MixedLabels means that the task can train on blends of samples: it reads the feature [MixedLabels], or has labels that are probabilities.
	MixedLabels bool
	// Ignores means that a label may also be IgnoreIndex, at a position that is left out.
	Ignores     bool
	IgnoreIndex int
}

// Source is the opened data of an [Input]. Its methods are never called
// concurrently.
type Source interface {
	// Size reports what is known of an epoch without reading one.
	Size() Size
	// Start begins a pass, abandoning any that is under way.
	Start(Pass) error
	// Read fills b with the next batch of the pass, by way of [Batch.Resize],
	// and adds the samples that it dropped meanwhile to b.Skipped. After the
	// last batch it returns [io.EOF], which may come with b.Skipped too.
	Read(b *Batch) error
	// Close releases the data.
	Close() error
}

// Size is what is known of an epoch. A count that is not known is 0.
type Size struct {
	// Samples includes those that are skipped.
	Samples int
	Batches int
	// Endless marks data that has no epochs: only a limit ends a pass.
	Endless bool
	// Fingerprint is a short text that changes when the content does, so that a
	// run notices other data behind the same names. Empty means not checked.
	Fingerprint string
}

// Pass is one reading of the data. Equal passes must give equal batches.
type Pass struct {
	// Training asks for an order drawn from Seed and Epoch. Otherwise the data
	// is read in its stored order.
	Training bool
	Seed     uint64
	Epoch    int
	// Limit, unless 0, ends the pass after that many samples, skipped ones
	// included. The last batch is then cut short.
	Limit int
}
