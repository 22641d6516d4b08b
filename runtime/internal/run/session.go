package run

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime/internal/device/coordinator"
	"github.com/lingo/lingo/runtime/internal/model"
	"github.com/lingo/lingo/runtime/internal/run/trainer"
	"github.com/lingo/lingo/runtime/internal/store/checkpoint"
	"github.com/lingo/lingo/runtime/internal/store/summary"
	"github.com/lingo/lingo/runtime/internal/usage"
)

// A session is one spell of training in the life of a run. Every rank has one.
type session struct {
	config model.Config
	opts   TrainOptions
	ranks  coordinator.Coordinator
	folder *folder // only rank 0 opens it

	model  *model.Model
	engine *model.Engine
	data   data
	from   checkpoint.State // zero in a new run
}

func newSession(c model.Config, opts TrainOptions) *session {
	return &session{config: c, opts: opts, ranks: coordinator.Coordinator{World: opts.World}, folder: &folder{opts: opts}}
}

func (s *session) close() error {
	s.data.close()
	if s.engine != nil {
		s.engine.Close()
	}
	return s.folder.close()
}

// open brings the run to where it can take its next step. Each stage is a point of
// agreement: it ends alike on all ranks, so none of them goes on alone.
func (s *session) open() (*trainer.Trainer, error) {
	for _, stage := range []func() error{s.agreeOnConfig, s.agreeOnStart, s.agreeOnData, s.agreeOnWeights} {
		if err := stage(); err != nil {
			return nil, err
		}
	}
	// Nothing is refused from here on, and nothing was written before.
	if err := s.ranks.Lead(func() error { return s.folder.begin(s.engine.Device(), s.data) }); err != nil {
		return nil, err
	}
	if s.ranks.Leads() {
		s.data.keepTextsIn(s.folder.Dir)
	}
	schedule, err := scheduleOf(s.model)
	return &trainer.Trainer{
		Ranks:       s.ranks,
		Schedule:    schedule,
		Engine:      s.engine.Engine,
		Data:        s.data.training,
		Splits:      slices.DeleteFunc(slices.Clone(s.data.splits), s.isFinal),
		Store:       s.folder.Writer,
		Watch:       s.model.Watch(),
		OnStatus:    orIgnore(s.opts.OnStatus),
		OnRecord:    orIgnore(s.opts.OnRecord),
		PauseFrom:   s.opts.PauseFrom,
		Kernels:     s.keepKernels(),
		OnFirstStep: func() error { return s.folder.storeConfig(s.config) },
	}, err
}

// agreeOnConfig builds the model, once all ranks are sure to build the same.
func (s *session) agreeOnConfig() error {
	if err := s.ranks.Agree(model.CheckOptions(s.opts.RunOptions)); err != nil {
		return err
	}
	if err := s.checkSameConfig(); err != nil {
		return err
	}
	return s.ranks.Agree(s.build())
}

func (s *session) build() (err error) {
	if s.model, err = s.config.Build(); err != nil {
		return err
	}
	if _, err := scheduleOf(s.model); err != nil {
		return err
	}
	if want := s.config.Int(model.ReplicasPath); s.ranks.Alone() && want > 1 {
		return usage.Errorf("%s is %d, but this process has joined no others; start the run with lingo train", model.ReplicasPath, want)
	}
	return nil
}

// agreeOnStart gives every rank the state that the run goes on from, and the model's assets.
func (s *session) agreeOnStart() error {
	type start struct {
		From   checkpoint.State
		Assets model.Assets
	}
	agreed, err := coordinator.Share(s.ranks, func() (start, error) {
		if err := s.folder.open(s.model); err != nil {
			return start{}, err
		}
		s.model = s.folder.model
		from, err := s.folder.withKernels(s.folder.from)
		return start{from, s.model.Assets}, err
	})
	if err != nil {
		return err
	}
	if s.from = agreed.From; !s.ranks.Leads() {
		s.model, err = s.model.WithAssets(agreed.Assets)
	}
	return s.ranks.Agree(err)
}

// agreeOnData opens the device and the data. The engine comes first, so that what
// cannot fit in memory is refused before any data is read.
func (s *session) agreeOnData() (err error) {
	if s.engine, err = s.model.TrainingEngine(s.opts.RunOptions); err == nil {
		err = s.data.open(s.model, s.model.EvaluatedSplits(), s.ranks)
	}
	if err == nil {
		err = s.model.SetRunLength(model.StepsPerEpoch(s.data.training))
	}
	if err == nil && s.opts.OnProfile != nil && !s.engine.StartProfile() {
		err = usage.Errorf("--profile cannot time the ops of %s", s.engine.Device())
	}
	if err := s.ranks.Agree(err); err != nil {
		return err
	}
	return s.checkSameData()
}

// agreeOnWeights gives the engine its checkpoint or its warm start, once the folder has admitted the session.
func (s *session) agreeOnWeights() error {
	type admission struct {
		Finished bool
		Results  []summary.Record
		Omitted  []string // the variables that checkpoints leave out
	}
	admitted, err := coordinator.Share(s.ranks, func() (admission, error) {
		if err := s.folder.admit(s.engine.Engine, s.data.fingerprints()); err != nil {
			return admission{}, err
		}
		omitted, err := s.folder.weights.AsPublished(s.engine.Constants())
		return admission{s.folder.finished, s.folder.results, omitted}, err
	})
	if err != nil {
		return err
	}
	s.from.Results = admitted.Results
	s.engine.Omit(admitted.Omitted)
	if err := s.agreeOnOverlap(); err != nil {
		return err
	}
	if err := s.ranks.Agree(s.data.startAt(s.from, s.from.Step > 0 && !admitted.Finished)); err != nil {
		return err
	}
	defer s.folder.closeWeights()
	return s.engine.SetState(s.folder.weights)
}

// checkSameConfig refuses ranks that would not build the same run, and names the first difference.
func (s *session) checkSameConfig() error {
	if s.ranks.Alone() {
		return nil
	}
	own := "lingo " + Version() + "\n" + params.Star(s.config.Minimal())
	led, err := s.ranks.Broadcast(func() ([]byte, error) { return []byte(own), nil })
	if err != nil {
		return err
	}
	var difference []byte
	if own != string(led) {
		got, want := strings.Split(own+"\n(the end)", "\n"), strings.Split(string(led)+"\n(the end)", "\n")
		i := 0
		for i < min(len(got), len(want))-1 && got[i] == want[i] {
			i++
		}
		difference = fmt.Appendf(nil, "it has `%s` where rank 0 has `%s`", strings.TrimSpace(got[i]), strings.TrimSpace(want[i]))
	}
	all, err := s.ranks.Gather(difference, nil)
	if rank := coordinator.Dissenter(all); rank >= 0 {
		return usage.Errorf("the config of rank %d differs: %s; give every rank the same files, flags and lingo", rank, all[rank])
	}
	return err
}

// checkSameData refuses ranks whose copies of a split differ.
func (s *session) checkSameData() error {
	fingerprints := s.data.fingerprints()
	for _, split := range s.config.Splits() {
		all, err := s.ranks.Gather([]byte(fingerprints[split]), nil)
		if err != nil {
			return err
		}
		if rank := coordinator.Dissenter(all); rank >= 0 {
			return usage.Errorf("the content of %s on rank %d (%s) is not that on rank 0 (%s); give every rank the same data",
				split.InputPath(""), rank, all[rank], all[0])
		}
	}
	return nil
}

func orIgnore[T any](f func(T)) func(T) {
	if f == nil {
		return func(T) {}
	}
	return f
}
