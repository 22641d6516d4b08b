package checkpoint

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"testing"
)

// sealed returns a file with a true length and checksum, so that the checks behind those are reached.
func sealed(header string, data []byte) []byte {
	file := append(append(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), header...), data...)
	return bytes.Replace(file, []byte(checksum(0)), []byte(checksum(crc32.ChecksumIEEE(file))), 1)
}

const headerStart = `{"__metadata__":{"checksum":"crc32:00000000","format_version":"1",`

func TestAnImpossibleStateIsDamage(t *testing.T) {
	for state, sound := range map[string]bool{
		`"batch":"1"`:                         true,
		`"batch":"-1"`:                        false,
		`"learners":"{\"a\":null}"`:           false,
		`"tasks":"{\"a\":null}"`:              false,
		`"tasks":"{\"a\":{\"step\":\"-1\"}}"`: false,
	} {
		if _, err := decode(sealed(headerStart+state+"}}", nil)); (err == nil) != sound || !sound && !errors.Is(err, ErrDamaged) {
			t.Errorf("%s: got %v", state, err)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(headerStart+`"step":"3","loss_sum":"0.5"},"w":{"dtype":"F32","shape":[1,2],"data_offsets":[0,8]}}`, []byte("12345678"))
	f.Add(headerStart+`"tasks":"{\"a\":{\"batch\":\"1\"}}"},"w":{"dtype":"BF16","shape":[],"data_offsets":[0,2]}}`, []byte("12"))
	f.Fuzz(func(t *testing.T, header string, data []byte) {
		for _, file := range [][]byte{sealed(header, data), data} {
			c, err := decode(file)
			if err != nil {
				if !errors.Is(err, ErrDamaged) && !errors.As(err, new(*VersionError)) {
					t.Errorf("got %v, want the content to be blamed", err)
				}
				continue
			}
			written := encode(t, c)
			if again, err := decode(written); err != nil || again.Step != c.Step || len(encode(t, again)) != len(written) {
				t.Errorf("%+v came back as %+v, %v", c, again, err)
			}
		}
	})
}
