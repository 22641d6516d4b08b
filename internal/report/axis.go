package report

import (
	"math"
	"strconv"
)

const (
	wantedTicks = 5
	logRatio    = 100 // values that are further apart get a logarithmic axis
)

// An axis maps the range from low to high onto coordinates.
type axis struct {
	low, high float64 // exponents of ten, if it is logarithmic
	log       bool
	from, to  float64
	ticks     []tick
}

func (a axis) place(value float64) float64 {
	if a.log {
		value = math.Log10(value)
	}
	return a.interpolate(value)
}

func (a axis) interpolate(v float64) float64 {
	return math.Round(10*(a.from+(v-a.low)/(a.high-a.low)*(a.to-a.from))) / 10
}

// valueAxis returns an upright axis that covers low and high, and ends on round numbers.
func valueAxis(low, high float64) axis {
	a := axis{log: low > 0 && high/low > logRatio, from: plotBottom, to: plotTop}
	if size := max(math.Abs(low), math.Abs(high)); a.log {
		low, high = math.Log10(low), math.Log10(high)
	} else if size == 0 {
		high = 1
	} else if high-low < size/1e3 { // as good as constant
		low, high = low-size/10, high+size/10
	}
	stride := roundStride(high - low)
	if a.log {
		stride = max(1, stride)
	}
	first, last := math.Floor(low/stride), math.Ceil(high/stride)
	a.low, a.high = first*stride, last*stride
	for i := 0; i <= 2*wantedTicks && first+float64(i) <= last; i++ {
		at := (first + float64(i)) * stride
		value := at
		if a.log {
			value = math.Pow(10, at)
		}
		a.ticks = append(a.ticks, tick{a.interpolate(at), strconv.FormatFloat(value, 'g', 5, 64)})
	}
	return a
}

// roundStride returns 1, 2 or 5 times a power of ten, which cuts span into at most wantedTicks parts.
func roundStride(span float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(span/wantedTicks)))
	for _, factor := range []float64{1, 2, 5} {
		if factor*power*wantedTicks >= span {
			return factor * power
		}
	}
	return 10 * power
}
