package feed

// A Skipper is a source that knows, once it is open, which samples it drops.
type Skipper interface {
	// Skips describes what training drops, at the param that causes it, or is nil.
	Skips() error
	// CheckEval refuses a number of samples for [Feed.Eval] that would all be dropped.
	CheckEval(samples int) error
}

// Skips is that of the source, if it is a [Skipper].
func (f *Feed) Skips() error {
	if s, ok := f.source.(Skipper); ok {
		return s.Skips()
	}
	return nil
}

// CheckEval is that of the source, if it is a [Skipper].
func (f *Feed) CheckEval(samples int) error {
	if s, ok := f.source.(Skipper); ok {
		return s.CheckEval(samples)
	}
	return nil
}
