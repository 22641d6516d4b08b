package inputs

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/lingo/lingo/internal/charset"
	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/data/augment"
	"github.com/lingo/lingo/runtime/internal/data/rows"
	"github.com/lingo/lingo/runtime/internal/data/text"
)

// Records makes named features of the rows of files.
type Records struct {
	input.PortionBase `doc:"Named features from the rows of CSV, TSV, Parquet, JSON, JSON Lines or aligned text files, of any size. Training shuffles all the rows each epoch. A built-in task reads the features inputs and labels."`
	FilePattern       map[string]registry.File `param:"file_pattern,required,oneormap" doc:"A file, a pattern with * or ** for several, or a folder of Parquet parts. A dict gives a text file for each column, with a line for each row."`
	Features          map[string]Feature       `param:"features,required" minlen:"1" doc:"What the task gets, by name."`
	BatchSize         *int                     `param:"batch_size" min:"1" doc:"Rows in a batch. Required, unless batch_tokens or bucket_batch_limit is given."`
	BatchTokens       *int                     `param:"batch_tokens" min:"1" doc:"In place of batch_size: a batch has as many rows as keep each of its texts within this many tokens, padding included. Buckets are then narrower, and at the end of an epoch longer rows are batched with shorter ones."`
	Columns           []string                 `param:"columns" minlen:"1" doc:"Names the columns of CSV or TSV files that have no header."`
	Transforms        []rows.Transform         `param:"transforms" doc:"Rewrite each row in turn, before features are made of it."`
	PortionBy         []string                 `param:"portion_by" minlen:"1" doc:"The columns whose values decide a row's portion, so that rows that agree in them stay together. None means all of them."`
	DropUnlabelled    bool                     `param:"drop_unlabelled" doc:"Whether rows without a value for the feature labels are dropped, with a count. Otherwise they are an error."`
	Encoding          charset.Encoding         `param:"encoding" doc:"The encoding of files without a byte order mark, such as \"windows-1251\". Empty means UTF-8."`
	BucketUpperBound  []int                    `param:"bucket_upper_bound" minlen:"1" min:"1" max:"16777216" doc:"The most tokens in a text of each bucket, ascending. Longer rows are skipped. None chooses buckets that hold every row."`
	BucketBatchLimit  []int                    `param:"bucket_batch_limit" minlen:"1" min:"1" doc:"Rows in a full batch of each bucket of bucket_upper_bound, in place of batch_size."`
	Pack              bool                     `param:"pack" doc:"For a LanguageModel: fills each row of a batch with as many texts as fit, none of which sees another. A row has max_length tokens, or those of the one bucket_upper_bound."`
	FlushEveryN       int                      `param:"flush_every_n" min:"0" doc:"Emit the part-filled batches after every this many rows, skipped ones included. 0 does so only at the end of an epoch."`
	NumBatcherThreads int                      `param:"num_batcher_threads,operational" min:"1" max:"256" doc:"Threads that tokenize text and decode images. The batches are the same for any number."`

	features []Feature // in the order of a batch: text first, and inputs first of that
	longest  int       // the tokens of training's longest text, or 0 until that is known
	fitted   bool
	replicas int // see Replicate
}

func init() { registry.Register(Records{NumBatcherThreads: 1}) }

// Validate checks the params against each other, and gives the features their names.
func (r *Records) Validate() error {
	r.features = nil
	for _, name := range slices.Sorted(maps.Keys(r.Features)) {
		if name == "" || strings.Contains(name, "/") || slices.Contains([]string{input.Lengths, input.Continues, input.SourceSelected}, name) {
			return r.Errorf("features", "has the name %q, which batches keep for their own use; choose another, and set its column", name)
		}
		f := r.Features[name]
		f.base().name = name
		r.features = append(r.features, f)
	}
	rank := func(f Feature) int {
		if _, isText := f.(*TextFeature); !isText {
			return 2
		} else if f.base().name != input.Inputs {
			return 1
		}
		return 0
	}
	slices.SortStableFunc(r.features, func(a, b Feature) int { return cmp.Compare(rank(a), rank(b)) })
	for _, c := range featuresOf[*ClassFeature](r) {
		if err := c.align(r.Features); err != nil {
			return err
		}
	}
	if labels, ok := r.Features[input.Labels].(*ImageFeature); ok {
		labels.masked, _ = r.Features[input.Inputs].(*ImageFeature)
	}
	if r.DropUnlabelled && r.Features[input.Labels] == nil {
		return r.Errorf("drop_unlabelled", "has no effect, since no feature is named %q; drop rows in a transform", input.Labels)
	}
	if _, one := r.FilePattern[""]; one && len(r.FilePattern) > 1 {
		return r.Errorf("file_pattern", `has the key "", want the names of columns`)
	} else if !one && r.Columns != nil {
		return r.Errorf("columns", "has no effect, since the keys of file_pattern name the columns; remove it")
	}
	return cmp.Or(r.checkBatches(), r.checkPack(), checkColumns(&r.Node, r.Columns), checkEncoding(&r.Node, r.Encoding), r.PortionBase.Validate())
}

func featuresOf[T Feature](r *Records) (found []T) {
	for _, f := range r.features {
		if f, ok := f.(T); ok {
			found = append(found, f)
		}
	}
	return found
}

func (r *Records) texts() []*TextFeature { return featuresOf[*TextFeature](r) }

// Pipelines implements [augment.Input].
func (r *Records) Pipelines() map[string]*augment.Pipeline {
	all := map[string]*augment.Pipeline{}
	for _, f := range featuresOf[*ImageFeature](r) {
		all[f.name] = &f.Pipeline
	}
	return all
}

// Suits implements [input.Input].
func (r *Records) Suits(limits input.Limits) error {
	if err := packSuits(&r.Node, r.Pack, limits); err != nil {
		return err
	}
	for _, t := range r.texts() {
		if err := t.suits(limits); err != nil {
			return err
		}
	}
	inputs, labels := r.Features[input.Inputs], r.Features[input.Labels]
	_, isText := inputs.(*TextFeature)
	number, isNumber := labels.(*NumberFeature)
	class, isClass := labels.(*ClassFeature)
	_, isArray := labels.(*ArrayFeature)
	picture, isImage := labels.(*ImageFeature)
	want := func(name, class, column string) error {
		return r.Errorf("features", "want %q to be a %s, since the task reads it, as in %[1]q: %[2]s(column = %q)", name, class, column)
	}
	switch {
	case (limits.NextTokens || limits.Translation) && !isText:
		return want(input.Inputs, "TextFeature", "text")
	case limits.Translation && r.TokenizerOf(input.Labels) == nil:
		return want(input.Labels, "TextFeature", "target")
	case limits.NextTokens && labels != nil:
		return labels.base().Errorf("", "has no effect, since a LanguageModel's labels are the next tokens; remove it")
	case isArray, isImage && limits.Regression:
	case isImage && picture.isMask(limits):
		if err := picture.checkMask(); err != nil {
			return err
		}
	case limits.Regression && !isNumber:
		return want(input.Labels, "NumberFeature", "value")
	case limits.Regression && number.Standardize:
		return number.Errorf("standardize", "would put predictions and errors in standard units; remove it, since a Regressor standardizes its labels itself and reports in their own units")
	case limits.NumClasses == 0:
	case !isClass:
		return want(input.Labels, "ClassFeature", "label")
	case class.names() != nil && len(class.names()) != limits.NumClasses:
		return class.Errorf("classes", "has %d (beginning %q), but num_classes is %d; make them agree, and list them if training lacks some",
			len(class.names()), class.names()[:min(len(class.names()), 10)], limits.NumClasses)
	}
	if (limits.Regression || limits.NumClasses > 0) && inputs == nil {
		return r.Errorf("features", "has no %q, which the task reads%s", input.Inputs, params.Hint(input.Inputs, slices.Sorted(maps.Keys(r.Features))))
	}
	return checkPipelines(r.Pipelines(), r.layout(1, 1, [2]int{1, 1}, limits), limits)
}

// Layouts implements [input.Input].
func (r *Records) Layouts(limits input.Limits) (layouts [][]input.Feature) {
	for i, bound := range r.bounds() {
		layouts = append(layouts, augmented(r.Pipelines(), r.layout(r.batchLimit(i, bound), bound, [2]int{bound, bound}, limits), limits))
	}
	if r.Pack {
		layouts[0] = packed(layouts[0])
	}
	return layouts
}

// layout gives the features of a batch. That of a translation follows the longest text of each of its sides.
func (r *Records) layout(rows, bound int, longest [2]int, limits input.Limits) (layout []input.Feature) {
	for _, f := range r.features {
		time := bound
		if t, ok := f.(*TextFeature); ok && limits.Translation && slices.Contains(sides[:], t.name) {
			time = narrowed(bound, longest[slices.Index(sides[:], t.name)])
			if t.MaxLength != nil {
				time = min(time, *t.MaxLength)
			}
		}
		layout = append(layout, f.layout(rows, time, limits)...)
	}
	return layout
}

// Open implements [input.Input]. It decodes every row once, into a temporary file.
func (r *Records) Open(limits input.Limits) (input.Source, error) {
	if err := r.Suits(limits); err != nil {
		return nil, err
	}
	dropped := 0
	s, err := r.store(r.features, limits, r.BucketUpperBound, func(visit func(rows.Row) error) (err error) {
		dropped, err = r.each(false, func(row rows.Row, _ bool) error { return visit(row) })
		return err
	})
	if err != nil {
		return nil, r.dataError(err)
	}
	if dropped > 0 {
		first := r.FilePattern[slices.Min(slices.Collect(maps.Keys(r.FilePattern)))]
		s.noted = append(s.noted, noteDropped(&r.Node, dropped, first.String()))
	}
	if !r.Pack {
		return s, nil
	}
	source, err := newPackedSource(s)
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return source, nil
}

// OpenUnlabelled implements [input.UnlabelledOpener].
func (r *Records) OpenUnlabelled(path string, limits input.Limits) (input.Source, error) {
	return r.OpenFeatures(path, limits, slices.DeleteFunc(slices.Collect(maps.Keys(r.Features)), func(name string) bool { return name == input.Labels }))
}

// OpenFeatures implements [input.FeatureOpener].
func (r *Records) OpenFeatures(path string, limits input.Limits, names []string) (input.Source, error) {
	needed := slices.DeleteFunc(slices.Clone(r.features), func(f Feature) bool {
		return !slices.ContainsFunc(names, func(name string) bool {
			owner, _, _ := strings.Cut(name, "/")
			return owner == f.base().name
		})
	})
	s, err := r.store(needed, limits, nil, func(visit func(rows.Row) error) error { return r.eachNew(path, needed, visit) })
	if err != nil {
		return nil, err
	}
	s.keepOrder()
	return s, nil
}

// ClassNames implements [input.ClassNamer].
func (r *Records) ClassNames() []string {
	if labels, ok := r.Features[input.Labels].(*ClassFeature); ok {
		return labels.names()
	}
	return nil
}

// TokenizerOf returns that of a feature, or nil unless it is a text.
func (r *Records) TokenizerOf(feature string) text.Tokenizer {
	if t, ok := r.Features[feature].(*TextFeature); ok {
		return t.Tokenizer
	}
	return nil
}

// TextOf names the text for each of whose tokens a feature has a value, or returns "".
func (r *Records) TextOf(feature string) string {
	if class, ok := r.Features[feature].(*ClassFeature); ok {
		return class.PerWordOf
	}
	if text, _, _ := strings.Cut(feature, "/"); slices.Contains([]string{input.WordStartsOf(text), input.TypesOf(text), input.WeightsOf(text), input.NextTokensOf(text)}, feature) {
		return text
	}
	return ""
}

// LabelScale implements [input.LabelScaler].
func (r *Records) LabelScale() (mean, deviation float64) {
	if labels, ok := r.Features[input.Labels].(*NumberFeature); ok && !labels.Standardize && labels.fitted.Deviation > 0 {
		return labels.fitted.Mean, labels.fitted.Deviation
	}
	if labels, ok := r.Features[input.Labels].(*ArrayFeature); ok && labels.fitted.Deviation > 0 {
		return labels.fitted.Mean, labels.fitted.Deviation
	}
	return 0, 1
}

// SamplesAreLines implements [text.LineInput].
func (*Records) SamplesAreLines() {}
