package engine

import (
	"encoding/binary"
	"slices"

	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/device/coordinator"
	"github.com/lingo/lingo/runtime/task"
)

// An Evaluation measures a task on the batches of one pass. Every training step must
// have been finished. Several ranks make the same calls, and get the same results.
type Evaluation struct {
	engine *Engine
	at     Progress
	totals Totals
	tables []table // one for each of eval.metrics
	keys   noiseKeys
}

// Evaluate begins an evaluation of the task that at names.
func (e *Engine) Evaluate(at Progress) *Evaluation { return &Evaluation{engine: e, at: at} }

// Eval returns the metrics of a split that has only one batch.
func (e *Engine) Eval(b *input.Batch, at Progress) ([]Metric, error) {
	v := e.Evaluate(at)
	if err := v.Add(b); err != nil {
		return nil, err
	}
	return v.Metrics()
}

// Add counts one more batch.
func (v *Evaluation) Add(b *input.Batch) error {
	e := v.engine
	s, err := e.stepFor(evaluating, b, v.at)
	if err != nil {
		return err
	}
	features := b.Features
	if drawsNoise(s.plan) {
		hashes, err := gatherRows(e, b.Share, hashRows(features))
		if err != nil {
			return err
		}
		features = slices.Concat(features, keyFeatures(v.keys.next(hashes)[b.Share.First:][:s.rows()]))
	}
	if err := s.start(v.at, features); err != nil {
		return err
	}
	report, err := e.device.Collect()
	if err != nil {
		return err
	}
	if err := checkWeight(report); err != nil {
		return err
	}
	v.totals.Add(s.readMetrics(nil, report))
	if v.tables == nil {
		v.tables = slices.Clone(s.tables)
	}
	for i, output := range s.program.Outputs()[2*len(s.metrics):] {
		rows := output.Buffer.Read()
		if _, err := e.device.Collect(); err != nil { // for a read that failed
			return err
		}
		if rows, err = gatherRows(e, b.Share, rows); err != nil {
			return err
		}
		if err := v.tables[i].add(rows, output.Shape.Last()); err != nil {
			return err
		}
	}
	return nil
}

// Metrics returns those of the batches so far: the loss, the task's others, and then eval.metrics.
func (v *Evaluation) Metrics() ([]Metric, error) {
	all := slices.Clone(v.totals)
	for _, t := range v.tables {
		value, err := t.value()
		if err != nil {
			return nil, err
		}
		all = append(all, Metric{Name: t.metric.Name, Sum: value, Report: task.ReportSum})
	}
	return all, nil
}

// gatherRows joins what each rank has of a batch, in the order of its rows.
func gatherRows[T float32 | uint64](e *Engine, share input.Share, own []T) ([]T, error) {
	if e.world == nil {
		return own, nil
	}
	if share.StandIn {
		own = nil
	}
	payload, err := binary.Append(nil, binary.LittleEndian, own)
	payloads, err := coordinator.Coordinator{World: e.world}.Gather(payload, err)
	if err != nil {
		return nil, err
	}
	joined := slices.Concat(payloads...)
	all := make([]T, len(joined)/binary.Size(T(0)))
	_, err = binary.Decode(joined, binary.LittleEndian, all)
	return all, err
}
