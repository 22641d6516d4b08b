package script

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

func TestAPaddedRowGivesWhatItWouldAlone(t *testing.T) {
	const (
		rows   = "nn.sin(nn.reshape(nn.arange(3 * 12 * 4), [3, 12, 4]))"
		filter = "nn.cos(nn.reshape(nn.arange(%d * 2 * 4), [-1, 2, 4]))"
		// Its padding is NaN, which would spoil whatever it reached.
		padded = "scope.sequence(nn.where(nn.less(nn.arange(12)[None, ':', None], nn.constant([[[7]], [[12]], [[8]]])), " + rows + ", nn.log(nn.constant([-1]))), nn.constant([7, 12, 8]))"
	)
	functions := []string{"nn.group_norm(x, 2)"}
	for _, padding := range []string{`"same"`, `"valid"`, `"causal"`, "1", "5"} {
		for _, c := range []struct{ kernel, stride, dilation int }{{3, 1, 1}, {4, 2, 1}, {3, 3, 2}, {1, 2, 1}} {
			functions = append(functions, fmt.Sprintf("nn.conv1d(x, "+filter+", %d, %s, %d, 2)", c.kernel, c.stride, padding, c.dilation))
		}
	}
	for _, function := range functions {
		f := "(lambda x: " + function + ")"
		_, together := compute(t, f+"("+padded+")")
		_, lengths := compute(t, "scope.lengths("+f+"("+padded+"))")
		for row, length := range []int{7, 12, 8} {
			_, alone := compute(t, fmt.Sprintf("%s(%s[%d, None, ':%d'])", f, rows, row, length))
			got := together[row*len(together)/3:][:4*int(lengths[row])]
			if diff := cmp.Diff(alone, got, cmpopts.EquateApprox(1e-6, 1e-6)); diff != "" {
				t.Errorf("%s, row %d (-alone +in the batch):\n%s", function, row, diff)
			}
		}
	}
}
