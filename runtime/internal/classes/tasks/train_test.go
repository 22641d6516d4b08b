package tasks_test

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/lingo/lingo/runtime"
)

// train runs a config in the folder logdir, and returns the metrics of its last evaluation.
func train(t *testing.T, logdir, source string) map[string]float64 {
	t.Helper()
	e, err := runtime.Open("exp.star", runtime.Options{ReadFile: func(string) ([]byte, error) { return []byte(source), nil }})
	if err != nil {
		t.Fatal(err)
	}
	records, err := e.Train(t.Context(), runtime.TrainOptions{RunOptions: runtime.RunOptions{Logdir: logdir, Device: runtime.DeviceCPU, Threads: 1}})
	if err != nil {
		t.Fatal(err)
	}
	metrics := map[string]float64{}
	for _, m := range records[0].Metrics {
		metrics[m.Name] = m.Value
	}
	t.Log(metrics)
	return metrics
}

// saveSamples writes NAME_x.npy, with 400 samples of normal noise, and NAME_y.npy with their labels.
func saveSamples(t *testing.T, name string, seed uint64, time, features int, label func(x []float32) float32) {
	t.Helper()
	const count = 400
	random, size := rand.New(rand.NewPCG(seed, 0)), time*features
	x, y := make([]float32, count*size), make([]float32, count)
	for i := range x {
		x[i] = float32(random.NormFloat64())
	}
	for i := range y {
		y[i] = label(x[i*size:][:size])
	}
	save := func(suffix, shape string, values []float32) {
		header := fmt.Sprintf("{'descr': '<f4', 'fortran_order': False, 'shape': (%d,%s)}\n", count, shape)
		file, err := binary.Append(fmt.Appendf(nil, "\x93NUMPY\x01\x00%c\x00%s", len(header), header), binary.LittleEndian, values)
		if err == nil {
			err = os.WriteFile(name+suffix, file, 0o644)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	save("_x.npy", fmt.Sprintf("%d, %d", time, features), x)
	save("_y.npy", "", y)
}

const arrays = `
def arrays(shape):
    return {split: Npy(features = split + "_x.npy", labels = split + "_y.npy", shape = shape, batch_size = 40) for split in ["train", "test"]}
`

func TestSequenceLayersLearnTheBuiltInImages(t *testing.T) {
	const source = `
def images(part):
    prefix = "data://fashion-mnist-sample/" + part
    return IdxImages(images = prefix + "-images-idx3-ubyte.gz", labels = prefix + "-labels-idx1-ubyte.gz", shape = [28, 28, 1], batch_size = 25)

Columns = layer(doc = "An image as its columns.", forward = lambda p, scope, x: nn.transpose(nn.sum(x, axis = -1), [0, 2, 1]))

experiment = Classifier(
    input = {"train": images("train"), "test": images("t10k")},
    layers = [%s, SequencePool()],
    num_classes = 10,
    train = Train(max_steps = 150, learning_rate = 1e-2),
)`
	for name, layers := range map[string]string{
		"vision Transformer": `Patches(size = 7), Dense(units = 24), PositionEmbedding(max_len = 16),
			Residual(layers = [LayerNorm(), SelfAttention(heads = 2)]),
			Residual(layers = [LayerNorm(), Dense(units = 48, activation = "gelu"), Dense(units = 24)]), LayerNorm()`,
		"attention on columns": "Columns(), SelfAttention(heads = 2)",
	} {
		if got := train(t, t.TempDir(), fmt.Sprintf(source, layers))["accuracy"]; got < 0.5 {
			t.Errorf("%s: got an accuracy of %v on ten classes, want at least 0.5", name, got)
		}
	}
}

// The label needs the first time and the last, so only a model that remembers can learn it.
func TestAnLSTMLearnsMeasurements(t *testing.T) {
	t.Chdir(t.TempDir())
	for seed, split := range []string{"train", "test"} {
		saveSamples(t, split, uint64(seed), 6, 2, func(x []float32) float32 {
			if x[0] > x[len(x)-1] {
				return 1
			}
			return 0
		})
	}
	got := train(t, "run", arrays+`
experiment = Classifier(
    input = arrays([6, 2]), layers = [LSTM(units = 8), SequencePool(mode = "last")], num_classes = 2,
    train = Train(max_steps = 200, learning_rate = 0.02),
)`)["accuracy"]
	if got < 0.9 {
		t.Errorf("got an accuracy of %v, want at least 0.9; the last time alone gives 0.75", got)
	}
}

// The student's own labels are the teacher's plus 30, and it must ignore them.
func TestAStudentLearnsItsTeachersQuantities(t *testing.T) {
	t.Chdir(t.TempDir())
	label := func(offset float32) {
		for seed, split := range []string{"train", "test"} {
			saveSamples(t, split, uint64(seed), 2, 1, func(x []float32) float32 { return 500 + offset + 40*x[0] - 9*x[1] })
		}
	}
	const common = "input = arrays([2]), train = Train(max_steps = 100, learning_rate = 0.1, optimizer = SGD())"
	label(0)
	train(t, "teacher", arrays+"experiment = Regressor("+common+")")
	label(30)
	got := train(t, "student", arrays+`experiment = Distillation(teacher = Regressor(), student = Regressor(), teacher_from = WarmStart(source = "teacher"), `+common+")")
	if got["rmse"] < 29.99 || got["rmse"] > 30.01 || got["distillation_loss"] > 1e-6 {
		t.Errorf("got %v, want an rmse of 30 and no distillation_loss", got)
	}
}
