package run

import (
	"fmt"
	"math"
	"strings"
	"testing"
)

// Each source has a twin that reads the same samples, and numbers something otherwise.
const namesConfig = `
def classified(data, layers, **rest):
    return Classifier(input = {"train": data, "train_again": data}, layers = layers, num_classes = 3, **rest)

def birds(classes, file = "birds.tsv"):
    tokenizer = WordTokenizer(vocab_from = file)
    return TextLines(file_pattern = "birds.tsv", tokenizer = tokenizer, classes = classes, bucket_upper_bound = [8], bucket_batch_limit = [3])

def birds_in_records(classes):
    features = {"inputs": TextFeature(column = "x", tokenizer = WordTokenizer()), "labels": ClassFeature(column = "y", classes = classes)}
    return Records(file_pattern = "birds.tsv", columns = ["y", "x"], features = features, batch_size = 3)

def nests(features, classes = None):
    return Table(file_pattern = "nests.csv", label = "y", features = features, classes = classes)

def verses(file):
    data = TextLines(file_pattern = "birds.tsv", tokenizer = WordTokenizer(vocab_from = file), bucket_upper_bound = [8], bucket_batch_limit = [3])
    return LanguageModel(input = {"train": data, "train_again": data}, embedding = Embedding(dim = 4), tie_embedding = True)

ONE, OTHER = ["owl", "tit", "wren"], ["tit", "wren", "owl"]
TEXT = [Embedding(dim = 3), SequencePool(), Dense(units = 3)] # as wide as there are classes
ROWS = [BatchNorm(trainable = False), Dense(units = 4)] # as wide as a row
`

func enterNames(t *testing.T) {
	t.Helper()
	t.Chdir(t.TempDir())
	const birds = "owl\thoots at night\ntit\thangs at feeders\nwren\tsings\n"
	writeFile(t, "birds.tsv", birds)
	writeFile(t, "skewed.tsv", birds+"wren\tsings sings night\n")
	writeFile(t, "renamed.tsv", strings.Replace(birds, "sings", "trills", 1))
	writeFile(t, "nests.csv", "eggs,height,depth,site,y\n2,9,1,barn,owl\n9,3,4,box,tit\n6,1,2,box,wren\n")
}

// trainNamed trains an experiment that is written with namesConfig, and returns its loss.
func trainNamed(t *testing.T, experiment, train, logdir string) (float64, error) {
	t.Helper()
	writeFile(t, "e.star", fmt.Sprintf("%sexperiment = %s\nexperiment.train = Train(%s)\n", namesConfig, experiment, train))
	results, err := Train(t.Context(), open(t, "e.star"), in(logdir))
	if err != nil {
		return 0, err
	}
	return results[0].Loss, nil
}

const (
	fromScratch = "max_steps = 20, learning_rate = 0.05, ema_decay = 0.5"
	atRest      = "max_steps = 1, learning_rate = 0, ema_decay = 0.5"
)

func fromSource(options string) string {
	return fmt.Sprintf(`%s, warm_start = [WarmStart(source = "source", %s)]`, atRest, options)
}

func TestAWarmStartIsMatchedByName(t *testing.T) {
	const own = "use_vocabulary = False"
	for name, c := range map[string]struct{ source, twin, options string }{
		"classes":        {"classified(birds(ONE), TEXT)", "classified(birds(OTHER), TEXT)", ""},
		"another input":  {"classified(birds(ONE), TEXT)", "classified(birds_in_records(OTHER), TEXT)", ""},
		"words":          {"classified(birds(ONE), TEXT)", `classified(birds(OTHER, "skewed.tsv"), TEXT)`, own},
		"language model": {`verses("birds.tsv")`, `verses("skewed.tsv")`, own},
		"columns":        {`classified(nests(["eggs", "height", "site"]), ROWS)`, `classified(nests(["site", "eggs", "height"], OTHER), ROWS)`, own},
	} {
		t.Run(name, func(t *testing.T) {
			enterNames(t)
			want, err := trainNamed(t, c.source, fromScratch, "source")
			must(t, err)
			if got, err := trainNamed(t, c.twin, fromSource(c.options), "twin"); err != nil || math.Abs(got-want) > 1e-5 {
				t.Errorf("got the loss %v (%v), want the source's %v", got, err, want)
			}
		})
	}
}

func TestATeacherIsMatchedByName(t *testing.T) {
	enterNames(t)
	_, err := trainNamed(t, "classified(birds(ONE), TEXT)", fromScratch, "source")
	must(t, err)
	var losses []float64
	for _, classes := range []string{"ONE", "OTHER"} {
		// A student of zeros is the same in any order, so only the teacher could make a difference.
		loss, err := trainNamed(t, fmt.Sprintf(`Distillation(input = {"train": birds(%s), "train_again": birds(%[1]s)},
			teacher = Classifier(layers = TEXT, num_classes = 3), teacher_from = WarmStart(source = "source"), train_teacher = True,
			student = Classifier(layers = TEXT, num_classes = 3, params_init = ConstantInit(value = 0)),
			distillation_loss_weight = ConstantSchedule(value = 0.5))`, classes), atRest, classes)
		must(t, err)
		losses = append(losses, loss)
	}
	if math.Abs(losses[0]-losses[1]) > 1e-5 {
		t.Errorf("got the losses %v, want them equal", losses)
	}
}

func TestWeightsWithoutANamesakeAreRefused(t *testing.T) {
	const own = "use_vocabulary = False"
	for _, c := range []struct{ source, twin, want, exclude string }{
		{`classified(nests(["eggs", "height"]), [])`, `classified(nests(["eggs", "depth"]), [])`, `output/w depends on the columns, and it has not learned "depth"`, "output/w"},
		{`classified(birds(ONE, "renamed.tsv").copy(file_pattern = "renamed.tsv"), TEXT)`, "classified(birds(ONE), TEXT)", `depends on the tokens, and it has not learned "sings"`, "embedding"},
		{"classified(birds(ONE), TEXT, output = None)", "classified(birds(OTHER), TEXT[:2], output = None)", "has the classes in another order, which embedding_0/w may depend on", ""},
	} {
		enterNames(t)
		_, err := trainNamed(t, c.source, fromScratch, "source")
		must(t, err)
		_, err = trainNamed(t, c.twin, fromSource(own), "twin")
		if wantMention(t, err, c.want); c.exclude != "" {
			_, err = trainNamed(t, c.twin, fromSource(fmt.Sprintf("%s, exclude = [%q]", own, c.exclude)), "twin")
			must(t, err)
		}
	}
}
