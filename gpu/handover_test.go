//go:build gpu

package gpu

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lingo/lingo/internal/nvidia"
	"github.com/lingo/lingo/internal/testenv"
	"github.com/lingo/lingo/internal/tinyrun"
)

// TestHandOver runs the lingo that gpu/build makes, beside its lingo-gpu.
func TestHandOver(t *testing.T) {
	built := t.TempDir()
	if out, err := exec.CommandContext(t.Context(), "./build", built).CombinedOutput(); err != nil {
		t.Fatalf("%v:\n%s", err, out)
	}
	const (
		demand   = "train tiny.star --logdir run --set train.max_steps=2 --device cuda"
		byConfig = "train tiny.star --logdir run --set train.max_steps=2 --set cluster.worker.gpus_per_replica=1"
		choose   = "train tiny.star --logdir run --set train.max_steps=2"

		card      = "CUDA_VISIBLE_DEVICES=0"
		noDriver  = "LD_LIBRARY_PATH="
		oldDriver = "FAKE_DRIVER_VERSION=11080"
	)
	for _, c := range []struct {
		name, env, args string
		status          int
		want            []string // in the output
		device          string   // that run.json names; "" if there must be no run
	}{
		{"by flag", "", demand, 0, nil, cuda},
		{"by config", "", byConfig, 0, []string{"on cuda ("}, cuda},
		{"by choice", card, choose, 0, []string{"on cuda ("}, cuda},
		{"the flag beats the config", card, byConfig + " --device cpu", 0, nil, cpu},
		{"devices", "", "devices", 0, []string{"cuda 0 (", "NVRTC 1"}, ""},
		{"no driver", noDriver, demand, 2, []string{"driver is not installed"}, ""},
		{"no driver for the config", noDriver, byConfig, 2, []string{"gpus_per_replica", "driver is not installed"}, ""},
		{"no card", "FAKE_CARDS=0", demand, 2, []string{"sees no GPU"}, ""},
		{"old driver", oldDriver, demand, 2, []string{"driver is too old", "11.8"}, ""},
		{"old driver and a choice", card + " " + oldDriver, choose, 0, []string{"warning: using the CPU", "driver is too old"}, cpu},
		{"old card", "FAKE_CAPABILITY=61", demand, 2, []string{"compute capability 6.1"}, ""},
		{"little memory", "FAKE_MEMORY=200000000", demand + " --set layers=[Flatten(),Dense(units=1000000)]", 2,
			[]string{"needs ", "B of GPU memory", "MB is free"}, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			if strings.Contains(c.env, "FAKE_") && !testenv.FakeDriver() || c.env == noDriver && nvidia.Present() {
				t.Skip("a real driver cannot be made to fail")
			}
			tinyrun.Enter(t)
			lingo := exec.CommandContext(t.Context(), filepath.Join(built, "lingo"), strings.Fields(c.args)...)
			lingo.Env = append(os.Environ(), strings.Fields(c.env)...)
			out, err := lingo.CombinedOutput()
			if lingo.ProcessState.ExitCode() != c.status {
				t.Fatalf("got %v, want exit status %d:\n%s", err, c.status, out)
			}
			for _, want := range c.want {
				if !strings.Contains(string(out), want) {
					t.Errorf("want %q in:\n%s", want, out)
				}
			}
			info, err := os.ReadFile("run/run.json")
			if trained := err == nil; trained != (c.device != "") || trained && !strings.Contains(string(info), `"`+c.device+" (") {
				t.Errorf("got this run.json, want the device %q:\n%s", c.device, info)
			}
		})
	}
}
