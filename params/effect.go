package params

// An Effect is what changing a param does to a run that is under way. The zero
// one is a field's way of saying "as the param that holds my node". At the root
// that is AffectsModel, so a change that nobody has declared safe is refused.
type Effect uint8

// The kinds of Effect, from the least to the most.
const (
	AffectsNothing    Effect = iota + 1
	AffectsEvaluation        // which samples are evaluated, or how
	AffectsUpdates           // the steps to come
	AffectsPrecision         // those, and the results of the weights so far
	AffectsStart             // the first weights
	AffectsBatch             // the rows of all ranks together
	AffectsData              // the training data, or its order
	AffectsOptimizer         // which state the optimizer has, or what it means
	AffectsModel
	AffectsCode // of a declared class
)

// A reach is what the fields on the way to a value say about changing it.
type reach struct {
	operational bool
	effect      Effect
}

// through returns the reach within a field. In an operational one, nothing shapes training.
func (r reach) through(f *Field) reach {
	switch {
	case f.Affects != 0 && (!r.operational || f.Affects <= AffectsEvaluation):
		r.effect = f.Affects
	case f.Operational:
		r.effect = AffectsNothing
	}
	r.operational = r.operational || f.Operational
	return r
}
