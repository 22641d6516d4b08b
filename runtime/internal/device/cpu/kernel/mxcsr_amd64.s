#include "textflag.h"

// func loadMXCSR() (mode FloatMode)
TEXT ·loadMXCSR(SB), NOSPLIT, $0-4
	STMXCSR mode+0(FP)
	RET

// func storeMXCSR(mode FloatMode)
TEXT ·storeMXCSR(SB), NOSPLIT, $0-4
	LDMXCSR mode+0(FP)
	RET
