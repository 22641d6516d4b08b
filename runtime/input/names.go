package input

// A SampleNamer is a [Source] whose samples have names, such as those of their files.
type SampleNamer interface {
	// SampleNames returns them in the stored order.
	SampleNames() []string
}

// A Noter is a [Source] that has read its data in a way that the user should know of.
type Noter interface {
	// Notes describes each way, at the param that would change it.
	Notes() []error
}
