package input

// A SampleNamer is a [Source] whose samples have names, such as those of their files.
type SampleNamer interface {
	// SampleNames returns them in the stored order.
	SampleNames() []string
}

// An Origin is where a forecast begins.
type Origin struct {
	Series string // its name, or "" if the data has only one
	After  string // the time of the last known value as the data spells it, or "" if it has no times
}

// A Forecaster is a [Source] whose samples are the ends of series.
type Forecaster interface {
	// Origins returns one for each sample, in the stored order.
	Origins() []Origin
}

// A Noter is a [Source] that has read its data in a way that the user should know of.
type Noter interface {
	// Notes describes each way, at the param that would change it.
	Notes() []error
}

// A SampleKeyer is a [Source] that can tell its samples apart, so that a run can count the
// evaluated ones that it has trained on. Of any other source, the batches are hashed.
type SampleKeyer interface {
	// SampleKeys calls visit with a hash of each sample of the pass that is not skipped, in
	// any order. Equal samples have equal hashes in every process, whatever their labels and
	// whatever was fitted or drawn. It may abandon a pass that is under way.
	SampleKeys(pass Pass, visit func(key uint64)) error
}
