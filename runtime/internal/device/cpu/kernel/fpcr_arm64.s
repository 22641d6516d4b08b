#include "textflag.h"

TEXT ·loadFPCR(SB), NOSPLIT, $0-8
	MRS  FPCR, R0
	MOVD R0, mode+0(FP)
	RET

TEXT ·storeFPCR(SB), NOSPLIT, $0-8
	MOVD mode+0(FP), R0
	MSR  R0, FPCR
	RET
