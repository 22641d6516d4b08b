package main

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"regexp"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
)

// An evex is a 512-bit instruction on registers that neither avo nor Go's
// assembler knows. avo allocates registers for a proxy, which reads and writes the
// same operands and has no other use here, and encodeProxies then puts in the bytes.
type evex struct {
	name, proxy string
	emit        func(...operand.Op) // the proxy
	opcode      byte                // in the map 0F38, with the prefix F3 and W0
}

var (
	vdpbf16ps     = evex{"VDPBF16PS", "VPDPWSSD", build.VPDPWSSD, 0x52}
	vcvtneps2bf16 = evex{"VCVTNEPS2BF16", "VPMOVDW", build.VPMOVDW, 0x72}
)

// encode takes the registers' numbers in Go's order. The EVEX prefix holds the upper
// bits of rm and dst, and all of src, inverted.
func (e evex) encode(rm, src, dst byte) [6]byte {
	const escape, map0F38, fixed, prefixF3, length512, direct = 0x62, 2, 1 << 2, 2, 2 << 5, 3 << 6
	not := func(register, bit byte) byte { return ^register >> bit & 1 }
	return [6]byte{
		escape,
		not(dst, 3)<<7 | not(rm, 4)<<6 | not(rm, 3)<<5 | not(dst, 4)<<4 | map0F38,
		(^src&15)<<3 | fixed | prefixF3,
		length512 | not(src, 4)<<3,
		e.opcode,
		direct | (dst&7)<<3 | rm&7,
	}
}

// encodeProxies rewrites a file that avo has written.
func encodeProxies(path string) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	for _, e := range []evex{vdpbf16ps, vcvtneps2bf16} {
		pattern := regexp.MustCompile(e.proxy + ` +(Z(\d+), (?:Z(\d+), )?[YZ](\d+))`)
		text = pattern.ReplaceAllFunc(text, func(line []byte) []byte {
			match := pattern.FindSubmatch(line)
			code := e.encode(number(match[2]), number(match[3]), number(match[4]))
			return fmt.Appendf(nil, "LONG $0x%08x; WORD $0x%04x // %s %s",
				binary.LittleEndian.Uint32(code[:]), binary.LittleEndian.Uint16(code[4:]), e.name, match[1])
		})
		if bytes.Contains(text, []byte(e.proxy)) {
			return fmt.Errorf("%s has operands that cannot be encoded", e.name)
		}
	}
	return os.WriteFile(path, text, 0o644)
}

// number reads a register's number. An absent register is encoded as 0 is.
func number(digits []byte) (n byte) {
	for _, d := range digits {
		n = 10*n + d - '0'
	}
	return n
}
