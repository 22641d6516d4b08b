package runs

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/stat"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime"
)

const seedParam = "random_seed"

// GroupKey returns a text that experiments share if they differ only in random_seed,
// wherever that is set, and in their name, which is often made from it.
func GroupKey(e *runtime.Experiment) string {
	p := e.Minimal()
	// A param that refuses its new value keeps experiments apart, which is the safe side.
	_ = p.Set("name", params.String("any"), params.Origin{})
	for _, node := range slices.Collect(p.Nodes()) {
		if node.Class().Field(seedParam) != nil {
			_ = node.Set(seedParam, params.None{}, params.Origin{})
		}
	}
	// The hash adds the code of declared classes.
	return fmt.Sprintf("%x", sha256.Sum256([]byte(params.Text(p)+params.Hash(p))))
}

// seeds spells all of a run's seeds.
func (r *Run) seeds() string {
	var all []string
	for node := range r.resolved.Nodes() {
		if node.Class().Field(seedParam) != nil {
			seed, _ := node.Get(seedParam)
			all = append(all, params.Format(seed))
		}
	}
	return fmt.Sprint(all)
}

// A Stat sums up a result over N seeds. Std is the sample standard deviation,
// which is NaN for a single seed.
type Stat struct {
	Mean, Std float64
	N         int
}

// StatOf returns that of one or more values.
func StatOf(values []float64) Stat {
	if len(values) == 1 {
		return Stat{values[0], math.NaN(), 1}
	}
	mean, std := stat.MeanStdDev(values, nil)
	return Stat{mean, std, len(values)}
}

// String spells s as "0.9120 ± 0.0031", or as the value of a single seed.
func (s Stat) String() string {
	if !finite(s.Std) {
		return number(s.Mean, s.Mean)
	}
	return number(s.Mean, s.Mean) + " ± " + number(s.Std, s.Mean)
}

// MarshalJSON writes mean, std and n, with null for what is not finite.
func (s Stat) MarshalJSON() ([]byte, error) {
	return json.Marshal(struct {
		Mean *float64 `json:"mean"`
		Std  *float64 `json:"std"`
		N    int      `json:"n"`
	}{orNull(s.Mean), orNull(s.Std), s.N})
}

// CountOf says how many of a group's runs count: "3", or "2 of 3".
func CountOf(counted, all int) string {
	if counted == all {
		return strconv.Itoa(all)
	}
	return fmt.Sprintf("%d of %d", counted, all)
}

// number gives x four decimals, or an exponent where those would mislead at that scale.
func number(x, scale float64) string {
	if size := math.Abs(scale); size >= 1e6 || 0 < size && size < 1e-3 {
		return strconv.FormatFloat(x, 'e', 2, 64)
	}
	return strconv.FormatFloat(x, 'f', 4, 64)
}

func finite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }

func orNull(x float64) *float64 {
	if !finite(x) {
		return nil
	}
	return &x
}
