package summary

import (
	"bytes"
	"encoding/json"
	"testing"
)

func FuzzRecord(f *testing.F) {
	f.Add([]byte(`{"step":3,"mode":"eval","task":"a","split":"dev","closing":true,"loss":null,"epoch":1,"elapsed_s":0.5,"accuracy":1e-7,"x":[]}`))
	f.Fuzz(func(t *testing.T, line []byte) {
		var r, again Record
		if json.Unmarshal(line, &r) != nil {
			return
		}
		first, err := json.Marshal(r)
		if err != nil {
			t.Fatal(err)
		}
		if err := json.Unmarshal(first, &again); err != nil {
			t.Fatalf("%s: %v", first, err)
		}
		if second, err := json.Marshal(again); err != nil || !bytes.Equal(first, second) {
			t.Errorf("%s came back as %s, %v", first, second, err)
		}
	})
}
