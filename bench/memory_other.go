//go:build !unix

package main

import "os"

// peakMemory returns 0, since only Unix reports it for a finished process.
func peakMemory(*os.ProcessState) float64 { return 0 }

func forgetOwnPeak() {}
