package main

import (
	"math"
	"slices"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
)

const signBit = 1 << 31

// op returns instruction(a, b), with the operands in their written order.
func (g *generator) op(instruction func(...operand.Op), a vec, b operand.Op) vec {
	v := g.vec()
	instruction(b, a, v)
	return v
}

func (g *generator) unary(instruction func(...operand.Op), a vec) vec {
	v := g.vec()
	instruction(a, v)
	return v
}

func (g *generator) add(a, b vec) vec { return g.op(build.VADDPS, a, b) }
func (g *generator) sub(a, b vec) vec { return g.op(build.VSUBPS, a, b) }
func (g *generator) mul(a, b vec) vec { return g.op(build.VMULPS, a, b) }
func (g *generator) div(a, b vec) vec { return g.op(build.VDIVPS, a, b) }
func (g *generator) xor(a, b vec) vec { return g.op(build.VXORPS, a, b) }
func (g *generator) and(a, b vec) vec { return g.op(build.VANDPS, a, b) }
func (g *generator) neg(x vec) vec    { return g.xor(x, g.bits(signBit)) }
func (g *generator) abs(x vec) vec    { return g.and(x, g.bits(signBit-1)) }

// mulAdd returns a·b + c, in c's register.
func (*generator) mulAdd(a, b, c vec) vec {
	build.VFMADD231PS(a, b, c)
	return c
}

// atLeast and atMost keep a NaN in x: the instructions return their second operand for it.
func (g *generator) atLeast(bound float64, x vec) vec {
	return g.op(build.VMAXPS, g.constant(bound), x)
}

func (g *generator) atMost(bound float64, x vec) vec { return g.op(build.VMINPS, g.constant(bound), x) }

// max and min keep a NaN in either operand.
func (g *generator) max(a, b vec) vec { return g.unlessNaN(a, g.op(build.VMAXPS, a, b)) }
func (g *generator) min(a, b vec) vec { return g.unlessNaN(a, g.op(build.VMINPS, a, b)) }

func (g *generator) unlessNaN(x, result vec) vec {
	return g.choose(g.compare(x, unordered, x), x, result)
}

func (g *generator) indicator(m mask) vec { return g.choose(m, g.constant(1), g.constant(0)) }

// polynomial evaluates c[0] + c[1]·x + … by Horner's rule.
func (g *generator) polynomial(x vec, c ...float64) vec {
	sum := g.constant(c[len(c)-1])
	for _, coefficient := range slices.Backward(c[:len(c)-1]) {
		sum = g.mulAdd(sum, x, g.constant(coefficient))
	}
	return sum
}

// ln 2 in two parts, the first so short that its product with an exponent is exact.
const (
	ln2High = 355.0 / 512
	ln2Low  = math.Ln2 - ln2High
)

// exp is 2ⁿ·eʳ with |r| ≤ ln(2)/2, and eʳ by its Taylor series. It is built as
// 2ⁿ⁻¹·2eʳ, since 2¹²⁸ is no float32. Results below 2⁻¹²⁵·⁵ become 0.
func (g *generator) exp(x vec) vec {
	x = g.atMost(89, g.atLeast(-87.3, x))
	whole := g.unary(build.VCVTPS2DQ, g.mul(x, g.constant(math.Log2E)))
	n := g.unary(build.VCVTDQ2PS, whole)
	r := g.mulAdd(n, g.constant(-ln2Low), g.mulAdd(n, g.constant(-ln2High), x))
	scale := g.op(build.VPSLLD, g.op(build.VPADDD, whole, g.bits(126)), operand.U8(23))
	return g.mul(scale, g.polynomial(r, 2, 2, 2.0/2, 2.0/6, 2.0/24, 2.0/120, 2.0/720, 2.0/5040))
}

// log splits x into 2ⁿ·m with m in [√½, √2), and sums ln m = 2·atanh((m-1)/(m+1)).
func (g *generator) log(x vec) vec {
	whole := g.op(build.VPSRAD, g.op(build.VPSUBD, x, g.constant(math.Sqrt2/2)), operand.U8(23))
	m := g.op(build.VPSUBD, x, g.op(build.VPSLLD, whole, operand.U8(23)))
	s := g.div(g.sub(m, g.constant(1)), g.add(m, g.constant(1)))
	y := g.mul(s, g.polynomial(g.mul(s, s), 2, 2.0/3, 2.0/5, 2.0/7, 2.0/9))
	n := g.unary(build.VCVTDQ2PS, whole)
	y = g.mulAdd(n, g.constant(ln2High), g.mulAdd(n, g.constant(ln2Low), y))

	y = g.choose(g.compare(x, less, g.constant(math.Inf(1))), y, x)
	y = g.choose(g.compare(x, less, g.constant(0)), g.constant(math.NaN()), y)
	return g.choose(g.compare(x, equal, g.constant(0)), g.constant(math.Inf(-1)), y)
}

// tanh uses its Taylor series near 0, where 1 - 2/(e²ˣ+1) would cancel.
func (g *generator) tanh(x vec) vec {
	a := g.abs(x)
	far := g.sub(g.constant(1), g.div(g.constant(2), g.add(g.exp(g.add(a, a)), g.constant(1))))
	far = g.xor(far, g.and(x, g.bits(signBit)))
	near := g.mul(x, g.polynomial(g.mul(x, x), 1, -1.0/3, 2.0/15, -17.0/315, 62.0/2835))
	return g.choose(g.compare(a, less, g.constant(0.3)), near, far)
}

func (g *generator) sigmoid(x vec) vec {
	return g.div(g.constant(1), g.add(g.constant(1), g.exp(g.neg(x))))
}

// normal returns the standard normal distribution function, and exp(-x²/2).
// It follows Abramowitz and Stegun's 7.1.26, whose error is below 1.5e-7.
func (g *generator) normal(x vec) (cdf, bell vec) {
	bell = g.exp(g.mul(g.mul(x, x), g.constant(-0.5)))
	t := g.div(g.constant(1), g.mulAdd(g.abs(x), g.constant(0.3275911/math.Sqrt2), g.constant(1)))
	series := g.polynomial(t, 0.254829592/2, -0.284496736/2, 1.421413741/2, -1.453152027/2, 1.061405429/2)
	tail := g.mul(g.mul(series, t), bell)
	return g.choose(g.compare(x, less, g.constant(0)), tail, g.sub(g.constant(1), tail)), bell
}

func (g *generator) gelu(x vec) vec {
	cdf, _ := g.normal(x)
	return g.mul(x, cdf)
}

func (g *generator) geluSlope(x vec) vec {
	cdf, bell := g.normal(x)
	return g.mulAdd(g.mul(x, bell), g.constant(1/math.Sqrt(2*math.Pi)), cdf)
}

func (g *generator) sign(x vec) vec {
	zero := g.constant(0)
	return g.sub(g.indicator(g.compare(zero, less, x)), g.indicator(g.compare(x, less, zero)))
}
