//go:build !amd64 && !arm64

package kernel

func assemblySets() []*Set { return nil }

// FloatMode is a thread's floating-point control word.
type FloatMode struct{}

// FlushDenormals leaves the mode alone on this architecture.
func FlushDenormals() FloatMode { return FloatMode{} }

// Restore puts this thread back in mode m.
func (FloatMode) Restore() {}
