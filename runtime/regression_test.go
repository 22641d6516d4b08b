package runtime

import (
	"fmt"
	"math"
	"os"
	"strings"
	"testing"
)

func TestTheLoggedErrorOfLargeLabelsIsThatOfThePredictions(t *testing.T) {
	const rows = 40
	label := func(row int) float64 { return 3e9 + 0.25*float64(row) + 0.5*float64(row%2) } // float32 has steps of 256 here
	content := []byte("x,y\n")
	for row := range rows {
		content = fmt.Appendf(content, "%v,%.2f\n", float64(row)/16-1, label(row))
	}
	for name, data := range map[string]string{
		"Table":   `Table(file_pattern = "t.csv", label = "y", batch_size = 16)`,
		"Records": `Records(file_pattern = "t.csv", features = {"inputs": ArrayFeature(column = "x", shape = [1]), "labels": NumberFeature(column = "y")}, batch_size = 16)`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			config := strings.ReplaceAll(`experiment = Regressor(input = {"train": DATA, "dev": DATA}, eval = Eval(interval_steps = 300, metrics = [R2()]),
				train = Train(max_steps = 300, learning_rate = 0.02))`, "DATA", data)
			must(t, os.WriteFile("t.csv", content, 0o666))
			must(t, os.WriteFile("e.star", []byte(config), 0o666))
			e, err := Open("e.star", Options{})
			must(t, err)
			records, err := e.Train(t.Context(), TrainOptions{})
			must(t, err)
			logged := map[string]float64{}
			for _, m := range records[len(records)-1].Metrics {
				logged[m.Name] = m.Value
			}
			p, err := e.Predictor(PredictorOptions{})
			must(t, err)
			defer p.Close()
			squares, row := 0.0, 0
			must(t, p.Predict(t.Context(), "t.csv", func(got Prediction) error {
				miss := got.Quantity - label(row)
				squares, row = squares+miss*miss, row+1
				return nil
			}))
			if rmse := math.Sqrt(squares / rows); rmse > 1 || math.Abs(rmse-logged["rmse"]) > 1e-5 || logged["r2"] < 0.85 {
				t.Errorf("the predictions have an rmse of %v, and the log has %v", rmse, logged)
			}
		})
	}
}
