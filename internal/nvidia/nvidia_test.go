package nvidia

import (
	"testing"
	"testing/fstest"
)

func TestPresent(t *testing.T) {
	slot := func(vendor, class string) fstest.MapFS {
		const dir = "sys/bus/pci/devices/0000:01:00.0/"
		return fstest.MapFS{dir + "vendor": {Data: []byte(vendor + "\n")}, dir + "class": {Data: []byte(class + "\n")}}
	}
	for name, c := range map[string]struct {
		root fstest.MapFS
		want bool
	}{
		"nothing":                 {fstest.MapFS{}, false},
		"a driver without a bus":  {fstest.MapFS{"dev/nvidiactl": {}}, true},
		"a card without a driver": {slot("0x10de", "0x030200"), true},
		"another maker's card":    {slot("0x1002", "0x030000"), false},
		"a bridge of NVIDIA's":    {slot("0x10de", "0x060400"), false},
	} {
		if got := presentIn(c.root); got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
