package input

// A Composite is an input that is made of others.
type Composite interface {
	Parts() []Input
}

// Leaves returns the inputs that do in's reading: in itself, unless it is a [Composite].
func Leaves(in Input) []Input {
	composite, ok := in.(Composite)
	if !ok {
		return []Input{in}
	}
	var leaves []Input
	for _, part := range composite.Parts() {
		leaves = append(leaves, Leaves(part)...)
	}
	return leaves
}

// A Seeker is an endless [Source] that can resume without rereading all that a
// run has read.
type Seeker interface {
	// Seek passes over the first batches of a pass that has just been started,
	// and has no limit.
	Seek(batches int) error
}
