package main

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"text/tabwriter"
)

// sameBitsSteps is how far two builds train before their checkpoints are compared.
const sameBitsSteps = 20

// benchRelease compares the training of this lingo with that of a released one: its bits, and its speed.
func benchRelease(ctx context.Context, args []string) (err error) {
	current := trainBench{device: cpu, rounds: 5, pace: pace{warmup: 10, steps: 40, interval: 10}, data: dataFolders("")}
	flags := flag.NewFlagSet("bench release", flag.ExitOnError)
	program := flags.String("released", "", "the released lingo `program`")
	if err := current.parseFlags(flags, args, referenceModels+",llama_tiny,resnet,mlp"); err != nil {
		return err
	}
	if *program == "" {
		return errors.New("--released must name the lingo to compare with")
	}
	if err := current.open(ctx); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, current.close()) }()
	released := current
	released.workspace = &workspace{scratch: current.scratch, lingo: *program}

	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "%s\n\nmodel\tsame bits after %d steps\treleased ms\tms\tspeed\n", machine(), sameBitsSteps)
	for _, m := range current.models {
		before, err := released.tensorsAfter(ctx, m, sameBitsSteps)
		if err != nil {
			return err
		}
		after, err := current.tensorsAfter(ctx, m, sameBitsSteps)
		if err != nil {
			return err
		}
		var old, now result
		for range current.rounds {
			if err := errors.Join(old.add(released.runLingo(ctx, m)), now.add(current.runLingo(ctx, m))); err != nil {
				return err
			}
		}
		fmt.Fprintf(table, "%s\t%t\t%.1f\t%.1f\t%.2f\n", m.name, maps.EqualFunc(before, after, bytes.Equal), old.stepMS(), now.stepMS(), old.stepMS()/now.stepMS())
	}
	fmt.Fprintln(table, "\nThe target is a speed of 0.97 or more, and the same bits for all but resnet.")
	return table.Flush()
}

// tensorsAfter trains m for so many steps, and returns the bytes of each tensor in its checkpoint.
func (b *trainBench) tensorsAfter(ctx context.Context, m model, steps int) (map[string][]byte, error) {
	cmd, logdir, err := b.trainCommand(ctx, m, pace{steps: steps, interval: steps})
	if err != nil {
		return nil, err
	}
	if _, err := output(cmd); err != nil {
		return nil, err
	}
	file, err := os.ReadFile(filepath.Join(logdir, "checkpoints", fmt.Sprintf("step-%08d.safetensors", steps)))
	if err != nil {
		return nil, err
	}
	size, content := binary.LittleEndian.Uint64(file), file[8:]
	var header map[string]struct {
		Offsets [2]uint64 `json:"data_offsets"`
	}
	if err := json.Unmarshal(content[:size], &header); err != nil {
		return nil, err
	}
	tensors := map[string][]byte{}
	for name, t := range header {
		tensors[name] = content[size+t.Offsets[0] : size+t.Offsets[1]]
	}
	return tensors, nil
}
