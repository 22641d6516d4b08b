package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

var transposeSignature = signature{
	"(dst, src Rows, blocks int)",
	"(dst, src struct{Data []float32; Stride int}, blocks int)",
}

// transpose emits the kernel that turns 8 rows of src into 8 columns of dst, in
// blocks of 8×8. It uses 256-bit vectors under either instruction set.
func (g *generator) transpose() {
	g.kernel("transpose", "transpose", transposeSignature, func() {
		dst, dstStride := base("dst", "Data"), build.Load(build.Param("dst").Field("Stride"), build.GP64())
		srcStride := build.Load(build.Param("src").Field("Stride"), build.GP64())
		rows := [8]reg.Register{base("src", "Data")}
		for i := 1; i < len(rows); i++ {
			rows[i] = build.GP64()
			build.LEAQ(element(rows[i-1], srcStride), rows[i])
		}
		shuffle := func(instruction func(...operand.Op), a, b vec) vec {
			v := build.YMM()
			instruction(b, a, v)
			return v
		}
		at := zero()
		countDown("block", integer("blocks"), func() {
			for range 2 {
				// Rows i and i+4 share a vector, so a 4×4 transposition of each half is enough.
				var r [4]vec
				for i := range r {
					r[i] = build.YMM()
					build.VMOVUPS(element(rows[i], at), r[i].AsX())
					build.VINSERTF128(operand.U8(1), element(rows[i+4], at), r[i], r[i])
				}
				for _, interleave := range []func(...operand.Op){build.VUNPCKLPS, build.VUNPCKHPS} {
					a, b := shuffle(interleave, r[0], r[1]), shuffle(interleave, r[2], r[3])
					for _, pairs := range []func(...operand.Op){build.VUNPCKLPD, build.VUNPCKHPD} {
						build.VMOVUPS(shuffle(pairs, a, b), operand.Mem{Base: dst})
						build.LEAQ(element(dst, dstStride), dst)
					}
				}
				build.ADDQ(operand.U8(4), at)
			}
		})
	})
}
