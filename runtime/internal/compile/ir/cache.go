package ir

// Store maps a cache [B C D], x [B T D], starts [B] and lengths [B] to the cache with
// the first lengths[b] positions of each row of x written from starts[b] on. What
// falls outside the cache is left out. Assigned to the cache's variable, it writes in place.
type Store struct{}

func (Store) inPlace()     {}
func (Store) Name() string { return "store" }

func (Store) Infer(in []Shape) []Shape {
	cache, x, starts, lengths := in[0], in[1], in[2], in[3]
	if len(cache) != 3 || len(x) != 3 || x[0] != cache[0] || x[2] != cache[2] || !starts.Equal(x[:1]) || !lengths.Equal(starts) {
		Failf("cannot store shape %v in a cache of shape %v, with starts %v and lengths %v", x, cache, starts, lengths)
	}
	return in[:1]
}

// AttendOne is [Attention] for the one query [B 1 Heads·d] that follows all the keys
// of its row. Its inputs are the query, keys and values [R C KV·d], lengths [B], origins
// [B C], and with Bias a term [B|1 Heads|1 1 C] for the scores. Key j of row b is
// in row origins[b j] of the keys, so beams share a past without a copy of it.
// Lengths are kept within [1, C], and origins within [0, R).
type AttendOne struct {
	Heads  int
	Window int // how many of the last keys it sees; 0 for all
	Scale  float64
	Bias   bool
}

func (AttendOne) Name() string { return "attend_one" }

func (op AttendOne) Infer(in []Shape) []Shape {
	q, k, v, lengths, origins := in[0], in[1], in[2], in[3], in[4]
	if len(q) != 3 || q[1] != 1 || len(k) != 3 || !k.Equal(v) || !lengths.Equal(q[:1]) || !origins.Equal(Shape{q[0], k[1]}) {
		Failf("cannot attend with a query %v, keys %v, values %v, lengths %v and origins %v", q, k, v, lengths, origins)
	}
	if op.Heads < 1 || q[2]%op.Heads != 0 || k[2]%(q[2]/op.Heads) != 0 || q[2]%k[2] != 0 {
		Failf("got %d heads, want a number that divides the queries' width (%d) into heads that share those of the keys' width (%d)", op.Heads, q[2], k[2])
	}
	if op.Bias {
		if b := in[5]; len(b) != 4 || b[0] != 1 && b[0] != q[0] || b[1] != 1 && b[1] != op.Heads || b[2] != 1 || b[3] != k[1] {
			Failf("got a bias of shape %v, want [%d or 1, %d or 1, 1, %d]", b, q[0], op.Heads, k[1])
		}
	}
	return in[:1]
}

func (AttendOne) FLOPs(in []Shape, out Shape) int64 { return 4 * int64(out.Size()) * int64(in[1][1]) }

// BiasStrides returns how far apart the rows and the heads of a bias are, which is 0 where it is broadcast.
func (AttendOne) BiasStrides(bias Shape) (row, head int) {
	return min(bias[0]-1, 1) * bias[1] * bias[3], min(bias[1]-1, 1) * bias[3]
}
