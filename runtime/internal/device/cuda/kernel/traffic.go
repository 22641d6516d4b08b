package kernel

// An extent is memory that a command reads or writes.
type extent struct {
	at    Pointer
	bytes int64 // 0 if only the address is known
}

// touch notes an argument, if that is memory.
func (c *Call) touch(a arg) {
	switch a := a.(type) {
	case Tensor:
		c.touched = append(c.touched, extent{a.At, a.DType.Bytes(a.Shape)})
	case Pointer:
		c.touched = append(c.touched, extent{at: a})
	}
}
