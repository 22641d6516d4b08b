package graph

// OverText attends within the batch of text that s is for, and never to padding.
// While text is generated, it keeps the keys and values of the earlier tokens in s.
func (a Attention) OverText(s *Scope, queries, keys, values Tensor) Tensor {
	q := s.settings.Sequence
	d := q.Decoding
	if d == nil {
		return a.Apply(queries, keys, values, q.Lengths)
	}
	a.Causal = false
	return a.Apply(queries, d.remember(s, "keys", keys), d.remember(s, "values", values), d.Position.Plus(1))
}

// remember puts the one token's vector among those of the tokens before it, and returns them all.
func (d *Decoding) remember(s *Scope, name string, x Tensor) Tensor {
	cache := s.Carried(name, 1, d.Context, x.Dim(2))
	all := Where(x.Iota(d.Context).Equal(d.Position).Reshape(d.Context, 1), x, cache)
	s.Update(cache, all)
	return all
}
