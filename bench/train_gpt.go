package main

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"regexp"
	"slices"
	"time"
)

// checkGPTTiny prints what is asked of gpt_tiny besides its step time, if it is among the models.
func (b *trainBench) checkGPTTiny(ctx context.Context) error {
	i := slices.IndexFunc(b.models, func(m model) bool { return m.name == "gpt_tiny" })
	if i < 0 {
		return nil
	}
	m, seconds := b.models[i], make([]float64, b.rounds)
	for i := range seconds {
		elapsed, err := b.timeFirstStep(ctx, m)
		if err != nil {
			return err
		}
		seconds[i] = elapsed.Seconds()
	}
	fmt.Printf("\n%s ends its first step %.3f s (%.3f-%.3f) after the command's start; the target on a CPU is 0.2 s.\n",
		m.name, median(seconds), slices.Min(seconds), slices.Max(seconds))
	if !b.quality {
		return nil
	}
	single, err := b.finalLoss(ctx, m)
	if err != nil {
		return err
	}
	half, err := b.finalLoss(ctx, m.with(storedInBFloat16))
	if err != nil {
		return err
	}
	fmt.Printf("%s ends at a validation loss of %.4f in float32 and %.4f in bfloat16; the target is within 0.03.\n", m.name, single, half)
	return nil
}

var firstStepLine = regexp.MustCompile(`^step +1/1 `)

// timeFirstStep returns how long lingo takes to say that it has made a step.
func (b *trainBench) timeFirstStep(ctx context.Context, m model) (elapsed time.Duration, _ error) {
	cmd, _, err := b.trainCommand(ctx, m, pace{steps: 1, interval: 1})
	if err != nil {
		return 0, err
	}
	progress, err := cmd.StderrPipe()
	if err != nil {
		return 0, err
	}
	start := time.Now()
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	var said bytes.Buffer
	for lines := bufio.NewScanner(io.TeeReader(progress, &said)); lines.Scan(); {
		if elapsed == 0 && firstStepLine.Match(lines.Bytes()) {
			elapsed = time.Since(start)
		}
	}
	if err = cmd.Wait(); err == nil && elapsed == 0 {
		err = fmt.Errorf("no line matches %s", firstStepLine)
	}
	return elapsed, failure(cmd, err, &said)
}

// finalLoss trains m, which has one split to evaluate, to its end.
func (b *trainBench) finalLoss(ctx context.Context, m model) (float64, error) {
	cmd, _, err := b.wholeRunCommand(ctx, m)
	if err != nil {
		return 0, err
	}
	record, err := outputAs[struct{ Loss float64 }](cmd)
	return record.Loss, err
}
