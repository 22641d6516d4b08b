package runtime_test

import (
	"fmt"
	"log"

	"github.com/lingo/lingo/runtime"
)

func ExamplePredictor() {
	e, err := runtime.OpenTrained("../testdata/bundles/v1.lingo", runtime.Options{})
	if err != nil {
		log.Fatal(err)
	}
	p, err := e.Predictor(runtime.PredictorOptions{})
	if err != nil {
		log.Fatal(err)
	}
	defer p.Close()
	fmt.Println(p.Inputs()[0].Name, p.Inputs()[0].Shape, p.Classes())

	images := runtime.Tensor{Shape: []int{2, 8, 8, 1}, Data: make([]float32, 2*8*8)}
	outputs, err := p.Run(map[string]runtime.Tensor{"inputs": images})
	fmt.Println(outputs["prediction"].Shape, err)
	// Output:
	// inputs [-1 8 8 1] [0 1 2 3]
	// [2 4] <nil>
}
