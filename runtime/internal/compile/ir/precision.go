package ir

// A Precision is what a product rounds its factors to. Its sums and its result
// are float32 regardless, and its derivatives have the same Precision.
type Precision uint8

// The precisions.
const (
	Float32 Precision = iota
	// Bfloat16 keeps 7 bits of fraction. It rounds to the nearest, with ties to
	// even, and takes denormal numbers for zero.
	Bfloat16
)

// ProductPrecision returns p, so that embedding a Precision makes an op a Product.
func (p Precision) ProductPrecision() Precision { return p }

// A Product is an op that has a Precision.
type Product interface {
	Op
	ProductPrecision() Precision
}
