// Package nvidia says what can be known of NVIDIA's cards without their libraries.
package nvidia

import (
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
)

// Present reports whether this machine seems to have a card, usable or not.
// CUDA_VISIBLE_DEVICES, if set, has the last word.
func Present() bool {
	if visible, set := os.LookupEnv("CUDA_VISIBLE_DEVICES"); set {
		return !slices.Contains([]string{"", "-1", "NoDevFiles"}, visible) // the last is Slurm's
	}
	return presentIn(os.DirFS("/"))
}

func presentIn(root fs.FS) bool {
	// A container, or Linux under Windows, may show the driver and no bus.
	for _, file := range []string{"dev/nvidiactl", "usr/lib/wsl/lib/libcuda.so.1"} {
		if _, err := fs.Stat(root, file); err == nil {
			return true
		}
	}
	const bus, vendorNVIDIA, classDisplay = "sys/bus/pci/devices", "0x10de", "0x03"
	slots, _ := fs.ReadDir(root, bus) // other systems have none
	return slices.ContainsFunc(slots, func(slot fs.DirEntry) bool {
		begins := func(file, prefix string) bool {
			content, _ := fs.ReadFile(root, path.Join(bus, slot.Name(), file))
			return strings.HasPrefix(string(content), prefix)
		}
		return begins("vendor", vendorNVIDIA) && begins("class", classDisplay)
	})
}

const (
	noDriver  = "NVIDIA's driver is not installed, or this container was started without its GPUs"
	oldDriver = "NVIDIA's driver is too old; install one for CUDA 12 or later (version 525 or later)"
	mismatch  = "the driver's library does not match its kernel module or the card; if the driver was just upgraded, restart the machine"
)

// causes pairs the words of the loader, and of gorgonia.org/cu when cuInit fails,
// with their meaning. cu gives a result that it has no name for by its number.
var causes = []struct{ symptom, cause string }{
	{"libcuda.so.1: cannot open", noDriver},
	{"undefined symbol: cu", oldDriver},
	{"GLIBC_", "it was built for a newer C library than this system's; build it here, or on an older system"},
	{"NoDevice", "the driver sees no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES"},
	{"InvalidDevice", "CUDA_VISIBLE_DEVICES is not a valid list of GPUs"},
	{"UnknownErrorCode:34", "libcuda.so.1 is the toolkit's stub and not the driver; take its stubs folder out of LD_LIBRARY_PATH"},
	{"UnknownErrorCode:35", oldDriver},
	{"SystemDriverMismatch", mismatch},
	{"CompatNotSupportedOnDevice", mismatch},
	{"SystemNotReady", "the driver is not ready; on a machine with NVSwitch, start nvidia-fabricmanager"},
	{"Error in initialization", "NVIDIA's driver failed to start; check nvidia-smi"},
}

// Diagnose returns the cause of a failure to start a program that links the
// driver, from what was printed, or "" if it knows none.
func Diagnose(said string) string {
	for _, c := range causes {
		if strings.Contains(said, c.symptom) {
			return c.cause
		}
	}
	return ""
}
