package graph

// A ledger is what the scopes of one graph keep track of for accumulators and scans.
type ledger struct {
	accumulators map[string]*Accumulator // by path
	hooks        []func()                // see AfterStep
	loops        []*loop                 // outermost first
	made         map[string]Tensor       // what shared returned, by path
}

func newLedger() *ledger {
	return &ledger{accumulators: map[string]*Accumulator{}, made: map[string]Tensor{}}
}
