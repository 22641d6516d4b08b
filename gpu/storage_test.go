//go:build gpu

package gpu

import "testing"

func TestModelsFollowTheCPUInEitherStorage(t *testing.T) {
	provideText(t)
	for _, name := range []string{"families gpt2", "families adapted_llama", "features declared", "translator"} {
		for storage, bound := range map[string]float64{"float32": drift, "bfloat16": narrowDrift} {
			t.Run(name+" "+storage, func(t *testing.T) {
				sets := []string{"storage_dtype=" + storage, "train.max_steps=6"}
				newRun(t, name, sets...).train(t, cuda).mustFollowWithin(t, newRun(t, name, sets...).train(t, cpu), bound)
			})
		}
	}
}
