package run

import (
	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime/internal/data/seen"
	"github.com/lingo/lingo/runtime/internal/device/coordinator"
	"github.com/lingo/lingo/runtime/internal/model"
	"github.com/lingo/lingo/runtime/internal/store/rundir"
)

// overlap counts the evaluated samples of each split that a record has, and returns what there is to say of that.
func (d *data) overlap(m *model.Model, record *seen.Record, subject string) (counts []int, findings params.Errors, err error) {
	for _, open := range d.splits {
		split := model.Split{Task: open.Task, Name: open.Name}
		o, err := model.CountOverlap(record, split, open.Data, open.Samples)
		if err != nil {
			return nil, nil, err
		}
		counts = append(counts, o.Estimate())
		if found := m.DescribeOverlap(split, o, subject); found != nil {
			findings = append(findings, found)
		}
	}
	if len(d.splits) > 0 {
		findings = append(findings, model.DescribeUnknown(record)...)
	}
	return counts, findings, nil
}

// logOverlap has the records of each split give its count.
func (d *data) logOverlap(counts []int) {
	for i, count := range counts {
		d.splits[i].TrainedOn = count
	}
}

// agreeOnOverlap tells every rank how many of the evaluated samples train the run.
func (s *session) agreeOnOverlap() error {
	counts, err := coordinator.Share(s.ranks, func() (counts []int, err error) {
		record, err := s.folder.findSamples(s.data)
		if err == nil {
			counts, s.folder.overlap, err = s.data.overlap(s.model, record, "this run")
		}
		return counts, err
	})
	s.data.logOverlap(counts)
	return err
}

// findSamples returns those that train the run, and notes their file if that is yet to be stored.
func (f *folder) findSamples(d data) (record *seen.Record, err error) {
	switch {
	case f.saved == nil:
		record, err = f.model.Samples(d.training)
	case f.from.Files[rundir.SamplesFile] != nil:
		return model.StoredSamples(f.Dir)
	default:
		record, err = f.model.SamplesSoFar(f.Dir, d.training)
	}
	if err == nil && !f.finished {
		f.samples, err = record.Marshal()
	}
	return record, err
}
