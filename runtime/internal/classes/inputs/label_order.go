package inputs

// A labelOrder tells whether a class gathers in some windows of a stream of labels.
type labelOrder struct {
	window  int
	current map[int]float64 // the count of each class in the window under way
	size    int             // of that window

	windows, samples float64
	counts, squares  map[int]float64 // by class: Σn and Σn²/size, over the windows
}

func (o *labelOrder) add(class int) {
	if o.current == nil {
		o.current, o.counts, o.squares = map[int]float64{}, map[int]float64{}, map[int]float64{}
	}
	o.current[class]++
	if o.size++; o.size == o.window {
		o.endWindow()
	}
}

func (o *labelOrder) endWindow() {
	for class, n := range o.current {
		o.counts[class] += n
		o.squares[class] += n * n / float64(o.size)
	}
	o.windows, o.samples, o.size = o.windows+1, o.samples+float64(o.size), 0
	clear(o.current)
}

// isSorted compares each class's counts in the windows with an even spread, by Pearson's χ².
// That must be far beyond both what chance gives, and what would be harmless.
func (o *labelOrder) isSorted() bool {
	if 4*o.size >= o.window { // a smaller window says too little
		o.endWindow()
	}
	const chance, harmless = 10, 0.25
	for class, n := range o.counts {
		if chiSquared := o.squares[class]*o.samples/n - n; chiSquared > chance*(o.windows-1)+harmless*n {
			return true
		}
	}
	return false
}
