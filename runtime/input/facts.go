package input

// UnknownSize stands in a [Feature]'s Shape for a size that is yet to be learned from the data.
const UnknownSize = -1

// A Fitter is an input that learns facts from its data, such as categories,
// means and the names of classes. A run learns them once, from its training
// split, saves them, and gives them to every split before it opens any.
type Fitter interface {
	Input
	// Fit reads the data, and returns its facts as JSON.
	Fit(Limits) ([]byte, error)
	// Adopt takes what Fit returned, perhaps for another split or in an earlier
	// release. It reads no data, and refuses facts that do not suit the params.
	Adopt(facts []byte) error
}

// A Refitter is a [Fitter] that can build on what a warm start has learned, from other data.
type Refitter interface {
	// Refit is Fit, but keeps those of the earlier facts that still apply.
	Refit(limits Limits, earlier []byte) ([]byte, error)
}

// A ClassNamer is an input whose labels have names.
type ClassNamer interface {
	// ClassNames returns them in the order of the classes, or nil if they are not known.
	ClassNames() []string
}

// A LabelScaler is an input whose labels are quantities of a known scale.
type LabelScaler interface {
	// LabelScale returns the mean and the standard deviation of the labels in
	// training, or 0 and 1 if they are not known.
	LabelScale() (mean, deviation float64)
}

// A ColumnScaler is a [LabelScaler] whose labels may have a last axis of columns, each in units of its own.
type ColumnScaler interface {
	LabelScaler
	// ColumnScales is LabelScale for each column.
	ColumnScales() (means, deviations []float64)
}

// An UnlabelledOpener is an input that can read new data, for which to predict.
type UnlabelledOpener interface {
	// OpenUnlabelled opens all the samples at path, by the params and the adopted
	// facts alone. The batches have the usual layout, with Labels of 0.
	OpenUnlabelled(path string, limits Limits) (Source, error)
}

// A FeatureOpener is an [UnlabelledOpener] whose new data needs only some features.
type FeatureOpener interface {
	// OpenFeatures is OpenUnlabelled for the named features. The others may be 0.
	OpenFeatures(path string, limits Limits, features []string) (Source, error)
}
