package serve

import (
	"cmp"
	"fmt"
	"image"
	"maps"
	"math"
	"slices"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/classes/inputs"
	"github.com/lingo/lingo/runtime/internal/data/augment"
	"github.com/lingo/lingo/runtime/internal/data/picture"
	"github.com/lingo/lingo/runtime/internal/model"
	"github.com/lingo/lingo/runtime/internal/model/family"
	"github.com/lingo/lingo/runtime/internal/usage"
	"github.com/lingo/lingo/runtime/task"
)

// unlikeTransformers refuses an export, for a reason.
func unlikeTransformers(format string, args ...any) error {
	return usage.Errorf("transformers would not give this model's outputs, since %s; export it as ONNX or as a bundle", fmt.Sprintf(format, args...))
}

// These change how a model trains, and not what it predicts.
var (
	trainingFields  = []string{"input", "train", "eval", "cluster", "name", "pretrained", "loss", "loss_per", "rate", "spare_ends", "dropout", "params_init", "skip_lp_regularization", "lora"}
	trainingClasses = []string{"Dropout", "StochasticDepth"}
)

// checkSameModel refuses a task that predicts otherwise than the one that its config.json describes. Of
// a task of another class it compares the field under. An embedding's pooling counts only if the files name one.
func checkSameModel(own, theirs *params.Params, under string, pools bool) error {
	ours := own
	if layers, err := own.Get(under); under != "" && err == nil && own.Class().Name != theirs.Class().Name {
		ours = theirs.Copy()
		if err := ours.Set(under, layers, params.Origin{}); err != nil {
			return err
		}
	}
	free := !pools && theirs.Class().Name == "Embedder"
	for _, c := range params.Diff(theirs, ours) {
		node, isNode := cmp.Or(c.New, c.Old).(*params.Params)
		switch {
		case c.Affects < params.AffectsModel:
		case slices.ContainsFunc(c.Path, func(s params.Step) bool { return slices.Contains(trainingFields, s.Name) }):
		case c.Kind != params.Changed && isNode && slices.Contains(trainingClasses, node.Class().Name):
		case free && (c.Kind == params.Added && isNode && node.Name() == "pool" || c.Path.String() == "normalize"):
		default:
			return unlikeTransformers("%s is not as its config.json says (%s)",
				cmp.Or(params.JoinPath(params.PathOf(own).String(), c.Path.String()), "the task"), c.Origin)
		}
	}
	return nil
}

// describeTexts refuses texts that become other ids than transformers gives the published task.
// For a model that has learned chats, it has generation stop where an answer ends.
func (p *Predictor) describeTexts(d *family.Description, published task.Task) error {
	if !model.ReadsText(published) || !model.ReadsText(p.task) {
		return nil
	}
	tokenizer := model.Vocabulary(p.task).Pretrained()
	if tokenizer == nil {
		return unlikeTransformers("its tokenizer is not a PretrainedTokenizer")
	}
	hasTypes := slices.ContainsFunc(textFeatures(published), func(f *inputs.TextFeature) bool { return f.TokenTypes })
	for _, f := range textFeatures(p.task) {
		switch {
		case !f.SpecialTokens:
			return unlikeTransformers("%s has special_tokens = False", f.Path())
		case f.Pair != "" && hasTypes && !f.TokenTypes:
			return unlikeTransformers("%s has a pair, but token_types = False", f.Path())
		case f.Chat:
			end, err := tokenizer.EndOfTurn()
			if err == nil {
				err = d.AddEndToken(end)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func textFeatures(t task.Task) (found []*inputs.TextFeature) {
	for _, records := range model.InputsOf[*inputs.Records](t.TaskBase().Input) {
		for _, name := range slices.Sorted(maps.Keys(records.Features)) {
			if f, ok := records.Features[name].(*inputs.TextFeature); ok {
				found = append(found, f)
			}
		}
	}
	return found
}

// describeImages replaces the image processor of the published task, if p prepares new images otherwise.
func (p *Predictor) describeImages(d *family.Description, published task.Task) error {
	in, others := p.imageInput(), model.InputsOf[augment.Input](published.TaskBase().Input)
	if in == nil || len(others) == 0 {
		return nil
	}
	theirs, all := others[0].Pipelines()[input.Inputs], in.Pipelines()
	own := all[input.Inputs]
	if own == nil && len(all) > 0 { // A task of the user's own names its features.
		own = all[slices.Min(slices.Collect(maps.Keys(all)))]
	}
	if own == nil || theirs == nil {
		return nil
	}
	ownFits, _ := own.Fits()
	if theirFits, _ := theirs.Fits(); slices.Equal(ownFits, theirFits) && own.Normalization().Equal(theirs.Normalization()) {
		return nil
	}
	processor, err := imageProcessor(own)
	d.Files[family.ImagesFile] = processor
	return err
}

// imageProcessor returns the preprocessor_config.json that does what a pipeline does outside training.
func imageProcessor(p *augment.Pipeline) (map[string]any, error) {
	const uncropped = 384 // From this size on, ConvNext's processor only stretches.
	shape := p.Result()
	size, fit := image.Pt(shape.Width, shape.Height), picture.Fit{}
	if fits, files := p.Fits(); len(fits) == 1 {
		fit = fits[0]
	} else if len(fits) == 0 && !files { // They are stored in the size that the model takes.
		fit = picture.Fit{Size: size, Filter: picture.Bilinear}
	}
	config := map[string]any{"resample": map[picture.Filter]int{picture.Bilinear: 2, picture.Bicubic: 3}[fit.Filter], "do_normalize": p.Normalization() != nil}
	switch {
	case fit.Size == size:
		config["image_processor_type"], config["size"] = "ViTImageProcessor", map[string]int{"height": size.Y, "width": size.X}
	case fit.Shorter > 0 && fit.RoundDown && size.X == size.Y && size.X < uncropped:
		share := float64(size.X) / float64(fit.Shorter)
		if int(float64(size.X)/share) < fit.Shorter { // as transformers works it out
			share = math.Nextafter(share, 0)
		}
		config["image_processor_type"], config["size"], config["crop_pct"] = "ConvNextImageProcessor", map[string]int{"shortest_edge": size.X}, share
	default:
		return nil, unlikeTransformers("%s prepares images as none of its processors does: by Resize(size = ...), or by "+
			"Resize(shorter = ...) and a square CenterCrop below %d with round_down = True", p.Owner().Path(), uncropped)
	}
	if n := p.Normalization(); n != nil {
		config["image_mean"] = slices.Repeat(n.Mean, shape.Channels/len(n.Mean))
		config["image_std"] = slices.Repeat(n.Std, shape.Channels/len(n.Std))
	}
	return config, nil
}
