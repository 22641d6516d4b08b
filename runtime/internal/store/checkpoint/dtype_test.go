package checkpoint

import (
	"bytes"
	"reflect"
	"testing"
)

func TestBFloat16IsRoundedToNearestEven(t *testing.T) {
	const ulp = 1.0 / 128 // of a bfloat16 from 1 to 2
	values := []float32{1 + ulp/2, 1 + 3*ulp/2, -1 - 3*ulp/4}
	c := &Checkpoint{Tensors: []Tensor{{"half", []int{3}, values}, {"whole", []int{3}, values}}, BFloat16: map[string]bool{"half": true}}
	var file bytes.Buffer
	if err := Write(&file, c); err != nil {
		t.Fatal(err)
	}
	if entry := `"half":{"dtype":"BF16","shape":[3],"data_offsets":[0,6]}`; !bytes.Contains(file.Bytes(), []byte(entry)) {
		t.Errorf("the file lacks %s", entry)
	}
	c.Tensors[0].Data = []float32{1, 1 + 2*ulp, -1 - ulp}
	c.BFloat16 = nil
	if got, err := decode(file.Bytes()); !reflect.DeepEqual(got, c) {
		t.Errorf("got %v (%v), want %v", got, err, c)
	}
}
