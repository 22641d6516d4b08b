package input

// A SampleNamer is a [Source] whose samples have names, such as those of their files.
type SampleNamer interface {
	// SampleNames returns them in the stored order.
	SampleNames() []string
}
