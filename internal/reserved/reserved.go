// Package reserved lists the names that the first release took. Any other
// built-in name came later, and yields to a user's. The lists never grow.
package reserved

import (
	"slices"
	"strings"
)

var (
	globals = strings.Fields(`
		Params field layer loss math nn round schedule sum
		Accumulator Activation AdaDelta Adagrad Adam AdamW AvgPool BPETokenizer BatchNorm ByteTokenizer CharTokenizer
		Classifier Cluster CombinedMinimumSchedule ConstantInit ConstantSchedule ConstantScheduler ContinuousSchedule
		Conv2D CosineSchedule CrossEntropy Dense DevBasedSchedule Distillation Dropout EarlyStop Embedding
		EpochDecaySchedule Eval ExponentialSchedule ExponentialScheduler FakeQuantizationSchedule Flatten GaussianInit
		GradNormTracker IdentityQDomain IdxImages ImageFolder InverseRatioAdaptiveScheduler Job KaimingInit LSTM
		LanguageModel LayerNorm Learner LinearClippingCapSchedule LinearRampupExponentialDecayScaledByNumSplitSchedule
		LinearRampupExponentialDecaySchedule LinearSchedule MaxPool MetricHistory MixedInput Momentum MultiTask Npy
		PassiveAsymQDomain PieceWiseScheduler PiecewiseConstantSchedule PolynomialSchedule PositionEmbedding RMSNorm
		RMSProp Regressor Residual RoundRobinScheduler SGD SelfAttention SequencePool Sequential SequentialScheduler
		SigmoidScheduler SimpleAdaptiveScheduler StepwiseExponentialSchedule SymmetricScheduledClipQDomain Table
		TextLines TextStream Train TransformerSchedule TruncatedGaussianInit UniformInit VariationalNoise WarmStart
		WeightedInput WordTokenizer XavierInit`)
	baseParams = strings.Fields(`
		name params_init random_seed vn fprop_dtype skip_lp_regularization
		cluster input train eval num_samples flush_every_n num_batcher_threads`)
)

// Global reports whether the first release predeclared a class, function or module of that name.
func Global(name string) bool { return slices.Contains(globals, name) }

// Param reports whether a Base struct of the first release had a param of that name.
func Param(name string) bool { return slices.Contains(baseParams, name) }

// Inherited reports whether the first release's classes may have inherited a param of that name.
func Inherited(name string) bool { return Param(name) || name == "qdomain" }
