package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"runtime"
	"text/tabwriter"
)

const everyAugmentation = "[RandomCrop(padding = 2), RandomResizedCrop(), RandomHorizontalFlip(), " +
	"ColorJitter(brightness = 0.2, contrast = 0.2), RandomErasing(), MixUp(), CutMix()]"

// benchAugment shows what augmentation adds to a step of experiments/resnet.star.
func benchAugment(ctx context.Context, args []string) (err error) {
	resnet := model{name: "resnet", experiment: "resnet", synthesize: syntheticFashion}
	b := trainBench{device: cpu, synthetic: true, models: []model{resnet}, pace: pace{warmup: 10, interval: 10}}
	flags := flag.NewFlagSet("bench augment", flag.ExitOnError)
	flags.StringVar(&b.prebuilt, "lingo", "", "the lingo `program` to time, in place of a fresh build")
	flags.IntVar(&b.threads, "threads", runtime.GOMAXPROCS(0), "threads to train with")
	flags.IntVar(&b.rounds, "rounds", 5, "times to run each recipe, in turn")
	flags.IntVar(&b.steps, "steps", 60, "steps of a round that are timed, in tens")
	if err := flags.Parse(args); err != nil {
		return err
	}
	if b.rounds < 1 || b.steps < 1 || b.steps%b.interval != 0 {
		return errors.New("--rounds must be positive, and --steps a positive multiple of 10")
	}
	if err := b.open(ctx); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.close()) }()

	resnet = b.models[0].with("input.train.portion=None") // The made-up data is counted whole.
	recipes := []struct {
		name   string
		model  model
		stepMS []float64
	}{
		{name: "none", model: resnet.with("input.train.augment=[]")},
		{name: "that of the file", model: resnet},
		{name: "every kind", model: resnet.with("input.train.augment=" + everyAugmentation)},
	}
	for range b.rounds {
		for i := range recipes {
			r, _, err := b.runLingo(ctx, recipes[i].model)
			if err != nil {
				return err
			}
			recipes[i].stepMS = append(recipes[i].stepMS, r.stepMS...)
		}
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "%s, %d threads\n\naugmentation\tmedian ms a step\tadded\n", machine(), b.threads)
	for _, r := range recipes {
		fmt.Fprintf(table, "%s\t%.1f\t%+.1f%%\n", r.name, median(r.stepMS), 100*(median(r.stepMS)/median(recipes[0].stepMS)-1))
	}
	fmt.Fprintln(table, "\nThe target is at most 5%.")
	return table.Flush()
}
