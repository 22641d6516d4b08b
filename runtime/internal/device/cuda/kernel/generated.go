package kernel

import (
	"crypto/sha256"
	"fmt"
	"math"
	"slices"
	"strings"
)

// A generated is a kernel being written, with the arguments of its call. Sizes and literals are
// parameters, so that launches that differ only in those share a kernel. Its body knows its block as `block`.
type generated struct {
	params  []param
	body    []string
	blocks  int
	threads [3]int // of a block
}

type param struct {
	cType, name string
	value       arg
}

// param adds a parameter, and returns its name.
func (k *generated) param(cType, name string, value arg) string {
	k.params = append(k.params, param{cType, name, value})
	return name
}

func (k *generated) line(format string, args ...any) {
	k.body = append(k.body, fmt.Sprintf(format, args...))
}

// loop adds an unrolled loop, if it has any statements.
func (k *generated) loop(counter string, n int, statements ...string) {
	if len(statements) > 0 {
		k.line("#pragma unroll")
		k.line("for (int %s = 0; %[1]s < %d; ++%[1]s) {\n    %[3]s\n  }", counter, n, strings.Join(statements, "\n    "))
	}
}

// indexFor returns the type that counts up to n.
func indexFor(n int) string {
	if n > math.MaxInt32 {
		return "u64" // Slower to divide.
	}
	return "unsigned"
}

// threadForEach launches n threads, and gives each its i, whose type it returns.
func (k *generated) threadForEach(n int) (index string) {
	k.blocks, k.threads, index = ceilDiv(n, blockSize), [3]int{blockSize}, indexFor(n)
	k.line("const %s i = (%[1]s)block * kBlock + threadIdx.x;", index)
	k.line("if (i >= %s) return;", k.param(index, "threads", i64(n)))
	return index
}

// maxSlots keeps a kernel's parameters within the 4 KiB that every card takes.
const maxSlots = 500

// join returns calls that do the work of all the kernels, which must be independent. Those with
// the same text share a launch, in which each has a run of the blocks and arguments of its own.
func join(kernels ...*generated) (calls []Command) {
	var texts []string
	alike := map[string][]*generated{}
	for _, k := range kernels {
		types := make([]string, len(k.params))
		for i, p := range k.params {
			types[i] = p.cType
		}
		text := fmt.Sprint(k.threads, types, k.body)
		if alike[text] == nil {
			texts = append(texts, text)
		}
		alike[text] = append(alike[text], k)
	}
	for _, text := range texts {
		from := sourcesOf(alike[text])
		perKernel := 1 // for its first block
		for i, source := range from {
			if source == i {
				perKernel++
			}
		}
		for some := range slices.Chunk(alike[text], max((maxSlots-len(from))/perKernel, 1)) {
			calls = append(calls, joinedCall(some, from))
		}
	}
	return calls
}

// common is the source of an argument that all the kernels of a launch share.
const common = -1

// sourcesOf returns where each parameter gets its value: from a common argument, from an earlier
// parameter, as a result that is written in place does, or else from an argument for each kernel.
func sourcesOf(kernels []*generated) []int {
	from := make([]int, len(kernels[0].params))
	for i, p := range kernels[0].params {
		always := func(want func(*generated) arg) bool {
			return !slices.ContainsFunc(kernels, func(k *generated) bool { return k.params[i].value.slot() != want(k).slot() })
		}
		if from[i] = common; always(func(*generated) arg { return p.value }) {
			continue
		}
		from[i] = i
		for j, earlier := range kernels[0].params[:i] {
			if earlier.cType == "const "+p.cType && always(func(k *generated) arg { return k.params[j].value }) {
				from[i] = j
			}
		}
	}
	return from
}

func joinedCall(kernels []*generated, from []int) Call {
	first, whole := kernels[0], &generated{}
	whole.line("[[maybe_unused]] unsigned block = blockIdx.x;")
	for i, p := range first.params {
		switch from[i] {
		case common:
			whole.param(p.cType, p.name, p.value)
		case i:
			whole.line("%s %s;", p.cType, p.name)
		}
	}
	if len(kernels) > 1 || slices.Max(append(slices.Clip(from), common)) != common {
		whole.line("%s", whole.choose(kernels, 0, from))
	} else {
		whole.blocks = first.blocks
	}
	for i, p := range first.params {
		if from[i] != common && from[i] != i {
			whole.line("%s %s = const_cast<%[1]s>(%[3]s);", p.cType, p.name, first.params[from[i]].name)
		}
	}

	declared, args := make([]string, len(whole.params)), make([]arg, len(whole.params))
	for i, p := range whole.params {
		declared[i], args[i] = p.cType+" "+p.name, p.value
	}
	definition := fmt.Sprintf("(%s) {\n  %s\n}\n", strings.Join(declared, ", "), strings.Join(append(whole.body, first.body...), "\n  "))
	hash := sha256.Sum256([]byte(definition))
	name := fmt.Sprintf("fused_%x", hash[:8])
	text := "#include \"fused.cuh\"\n\nextern \"C\" __global__ void __launch_bounds__(kMaxFused)\n    " + name + definition
	c := Source{Name: "fused.cu", Text: text, Generated: true}.call(name, geometry{grid: [3]int{whole.blocks}, block: first.threads}, args...)
	c.touched = nil
	for _, k := range kernels {
		for _, p := range k.params {
			c.touch(p.value)
		}
	}
	return c
}

// choose returns the statement that finds, by bisection, which of the kernels a block belongs to,
// and takes that one's arguments. They are numbered from first on.
func (k *generated) choose(kernels []*generated, first int, from []int) string {
	if half := len(kernels) / 2; half > 0 {
		lower := k.choose(kernels[:half], first, from)
		return fmt.Sprintf("if (block < first_%d) { %s }\n  else { %s }", first+half, lower, k.choose(kernels[half:], first+half, from))
	}
	statements := []string{fmt.Sprintf("block -= %s;", k.param("unsigned", fmt.Sprint("first_", first), i64(k.blocks)))}
	k.blocks += kernels[0].blocks
	for i, p := range kernels[0].params {
		if from[i] == i {
			statements = append(statements, fmt.Sprintf("%s = %s;", p.name, k.param(p.cType, fmt.Sprint(p.name, "_", first), p.value)))
		}
	}
	return strings.Join(statements, " ")
}
