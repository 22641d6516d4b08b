package script

import (
	"encoding/json"
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/lingo/lingo/internal/testenv"
)

// twins are formulas in Starlark and in PyTorch, of a [2 3 4], which has ties and a 0, and b [4 5].
var twins = [][2]string{
	{"nn.erf(a) + nn.square(a)", "a.erf() + a.square()"},
	{"nn.round(a) + 10 * nn.ceil(a)", "a.round() + 10 * a.ceil()"},
	{"a % 0.75 + a // -0.75", "a % 0.75 + (a // -0.75).detach()"},
	{"nn.log1p(a / 4) + nn.expm1(a)", "(a / 4).log1p() + a.expm1()"},
	{"nn.softplus(40 * a) + nn.log_sigmoid(a)", "F.softplus(40 * a) + F.logsigmoid(a)"},
	{"nn.gelu_tanh(3 * a)", "F.gelu(3 * a, approximate='tanh')"},
	{`nn.attention(a, a["...", ":2"], a["...", "2:"], 2, causal = True, scale = 0.4, window = 2, bias = a[":", None, ":", "1:"])`,
		"F.scaled_dot_product_attention(a.unflatten(2, (2, 2)).transpose(1, 2), a[:, None, :, :2], a[:, None, :, 2:], " +
			"a[:, None, :, 1:] + torch.ones(3, 3).tril().triu(-1).log(), scale=0.4, enable_gqa=True).transpose(1, 2).flatten(2)"},
	{"nn.leaky_relu(a)", "F.leaky_relu(a)"},
	{"nn.clip(a, -1, 0.5) + nn.clip(a, max = 0)", "a.clamp(-1, 0.5) + a.clamp(max=0)"},
	{"nn.greater_equal(a, 0) + 2 * nn.less_equal(a, 1) + 4 * nn.not_equal(a, 2)", "(a >= 0) + 2 * (a <= 1) + 4 * (a != 2)"},
	{"nn.binary_cross_entropy(30 * a, nn.sigmoid(-a))", "F.binary_cross_entropy_with_logits(30 * a, (-a).sigmoid(), reduction='none')"},
	{"nn.cross_entropy(a[0], nn.softmax(a[1]))", "F.cross_entropy(a[0], a[1].softmax(-1), reduction='none')"},
	{"nn.logsumexp(50 * a, [0, 2], keepdims = True)", "(50 * a).logsumexp([0, 2], keepdim=True)"},
	{"nn.norm(nn.relu(a), 0)", "a.relu().norm(dim=0)"},
	{"nn.var(a, 1) + nn.std(a, correction = 0)", "a.var(1) + a.std(correction=0)"},
	{"nn.normalize(a, 1)", "F.normalize(a, dim=1)"},
	{"nn.cosine_similarity(a, a[0])", "F.cosine_similarity(a, a[0], dim=-1)"},
	{"nn.cumsum(a, 1) + nn.cumsum(a)", "a.cumsum(1) + a.cumsum(-1)"},
	{"nn.cumprod(a) + nn.cumprod(a, 1)", "a.cumprod(-1) + a.cumprod(1)"},
	{"nn.argmax(a, 1) + 10 * nn.argmin(a, 1)", "a.argmax(1) + 10 * a.argmin(1)"},
	{"nn.argsort(nn.floor(a), 1, descending = True)", "a.floor().argsort(dim=1, descending=True, stable=True)"},
	{"nn.argsort(nn.floor(nn.sin(nn.arange(200)) * 3))", "(torch.arange(200).sin() * 3).floor().argsort(stable=True)"},
	{"nn.sort(a, 0) + nn.sort(a, descending = True)", "a.sort(dim=0, stable=True)[0] + a.sort(descending=True, stable=True)[0]"},
	{"nn.stack(nn.top_k(b * a[0, 0, 1], 2))", "torch.stack((b * a[0, 0, 1]).topk(2))"},
	{"nn.take_along_axis(a, nn.constant([[[2], [2]]]), 1)", "a.take_along_dim(torch.tensor([[[2], [2]]]), 1)"},
	{"nn.linspace(-1, 2, 4) * nn.eye(4) + nn.ones([4])", "torch.linspace(-1, 2, 4) * torch.eye(4) + 1"},
	{"nn.squeeze(nn.unsqueeze(a, -2)[:1], 0)", "a.unsqueeze(-2)[0]"},
	{"nn.stack(nn.split(a, 2), 1)", "torch.stack(a.chunk(2, -1), 1)"},
	{"nn.split(a, [1, 2], 1)[1]", "a[:, 1:]"},
	{"nn.pad(a, [(0, 0), (1, 0), (2, 1)], 7)", "F.pad(a, (2, 1, 1, 0), value=7)"},
	{"nn.flip(a, 1) + nn.roll(a, -5, -1)", "a.flip(1) + a.roll(-5, -1)"},
	{"nn.repeat(a, 2, 1)", "a.repeat_interleave(2, 1)"},
	{"nn.tril(a) + 2 * nn.triu(a, 2)", "a.tril() + 2 * a.triu(2)"},
	{`nn.conv1d(a, nn.reshape(b[":", ":3"], [2, 2, 3])[":", ":", ":2"], 2, 3, 2, 2)`, "F.conv1d(a.mT, b[:, :3].reshape(2, 2, 3)[..., :2].permute(2, 1, 0), None, 2, 3, 2, 2).mT"},
	{`nn.conv2d(a[None], nn.reshape(b, [5, 1, 1, 4]), padding = 4, dilation = 2, groups = 4)`, "F.conv2d(a.permute(2, 0, 1), b.reshape(5, 4).T[:, None, :, None], None, 1, 4, 2, 4).permute(1, 2, 0)[None]"},
	{`nn.conv_transpose2d(a[None], nn.reshape(b, [5, 1, 1, 4]), 3, 1, 2)`, "F.conv_transpose2d(a.permute(2, 0, 1), b.reshape(5, 4).T[:, None, :, None], None, 3, 1, 2).permute(1, 2, 0)[None]"},
	{`nn.conv_transpose1d(a, nn.reshape(b, [5, 1, 4]), 3, 1, 2, 2, 2)`, "F.conv_transpose1d(a.mT, b.reshape(5, 4).T[:, None], None, 3, 1, 2, 2, 2).mT"},
	{`nn.upsample(a[None], 4, "bilinear") + nn.upsample(a[None], 4)`, "sum(F.interpolate(a[None].movedim(3, 1), scale_factor=4, mode=m) for m in ('bilinear', 'nearest')).movedim(1, 3)"},
	{"nn.group_norm(a, 2)", "F.group_norm(a.mT, 2).mT"},
	{"a[-1][::-2]", "numpy(a, np.s_[-1, ::-2])"},
	{`a[":", None, "-9:-1", "1::2"]`, "numpy(a, np.s_[:, None, -9:-1, 1::2])"},
	{`a["...", "9:0:-1", None]`, "numpy(a, np.s_[..., 9:0:-1, None])"},
	{`a[1, "...", -2]`, "numpy(a, np.s_[1, ..., -2])"},
	{`a[":", nn.constant([[2, -1], [0, 2]])]`, "numpy(a, np.s_[:, [[2, -1], [0, 2]]])"},
	{`a[":", [[0], [2]], range(3)]`, "numpy(a, np.s_[:, [[0], [2]], range(3)])"},
	{`a[1, ":", [3, 0]]`, "numpy(a, np.s_[1, :, [3, 0]])"},
	{`a[nn.arange(2), None, ":", -nn.arange(2)]`, "numpy(a, np.s_[[0, 1], None, :, [0, -1]])"},
	{`nn.einsum("bij,jk->kbi", a, b)`, "torch.einsum('bij,jk->kbi', a, b)"},
	{`nn.einsum("bid, bjd -> bij", a, a * a)`, "torch.einsum('bid,bjd->bij', a, a * a)"},
	{`nn.einsum("...d,...d", a, a[0])`, "torch.einsum('...d,...d', a, a[0])"},
	{`nn.einsum("...j,jk,lk->l...", a, b, b)`, "torch.einsum('...j,jk,lk->l...', a, b, b)"},
	{`nn.einsum("ji,k", a[0], b[0])`, "torch.einsum('ji,k', a[0], b[0])"},
	{`nn.einsum("bij,bij->i", a, a[:1])`, "torch.einsum('bij,bij->i', a, a[:1])"},
	{`nn.einsum("bii->ib", a["...", ":3"])`, "torch.einsum('bii->ib', a[..., :3])"},
	{`nn.einsum("iji", a["...", ":2"])`, "torch.einsum('iji', a[..., :2])"},
}

const twinsInPyTorch = `
import json, sys
import numpy as np, torch, torch.nn.functional as F

def numpy(x, key):
    return x.flatten()[np.arange(x.numel()).reshape(x.shape)[key].copy()]

results = []
for formula in json.load(sys.stdin):
    a = ((torch.arange(24.0) * 7 % 11 - 4) / 2).reshape(2, 3, 4).requires_grad_()
    b = torch.arange(20.0).reshape(4, 5).cos()
    y = eval(formula)
    (a.sum() + (y.flatten() * (torch.arange(y.numel()) + 1.0).sin()).sum()).backward()
    results.append({"Shape": str(list(y.shape)), "Values": y.flatten().tolist(), "Gradient": a.grad.flatten().tolist()})
json.dump(results, sys.stdout)
`

func TestFormulasAndTheirGradientsAgreeWithPyTorch(t *testing.T) {
	type result struct {
		Shape            string
		Values, Gradient []float64
	}
	var inPython []string
	for _, twin := range twins {
		inPython = append(inPython, twin[1])
	}
	request, err := json.Marshal(inPython)
	if err != nil {
		t.Fatal(err)
	}
	python := exec.CommandContext(t.Context(), testenv.Python(t, "torch"), "-c", twinsInPyTorch)
	python.Stdin, python.Stderr = strings.NewReader(string(request)), t.Output()
	reply, err := python.Output()
	if err != nil {
		t.Fatal(err)
	}
	var want []result
	if err := json.Unmarshal(reply, &want); err != nil {
		t.Fatal(err)
	}
	const (
		a       = "nn.reshape((nn.arange(24) * 7 % 11 - 4) / 2, [2, 3, 4])"
		b       = "nn.cos(nn.reshape(nn.arange(20), [4, 5]))"
		weighed = "(lambda y: nn.sum(y * nn.sin(nn.arange(len(y)) + 1)))"
	)
	for i, twin := range twins {
		f := "(lambda a, b = " + b + ": " + twin[0] + ")"
		var got result
		got.Shape, got.Values = compute(t, f+"("+a+")")
		_, got.Gradient = compute(t, "nn.grad(lambda a: nn.sum(a) + "+weighed+"(nn.reshape("+f+"(a), [-1])), "+a+")")
		if diff := cmp.Diff(want[i], got, cmpopts.EquateApprox(1e-5, 1e-5)); diff != "" {
			t.Errorf("%s (-PyTorch +got):\n%s", twin[0], diff)
		}
	}
}
