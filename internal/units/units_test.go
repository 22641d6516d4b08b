package units

import "testing"

func TestUnits(t *testing.T) {
	for _, c := range []struct {
		n             int64
		count, scaled string
	}{
		{0, "0", "0 B"}, {999, "999", "999 B"}, {1000, "1,000", "1 kB"}, {-123456, "-123,456", "-123 kB"},
		{999_600, "999,600", "1 MB"}, {9_054_000_000, "9,054,000,000", "9.05 GB"}, {1 << 62, "4,611,686,018,427,387,904", "4.61 EB"},
	} {
		if count, scaled := Count(c.n), Scaled(c.n, "B"); count != c.count || scaled != c.scaled {
			t.Errorf("%d: got %q and %q, want %q and %q", c.n, count, scaled, c.count, c.scaled)
		}
	}
}
