"""Kernels under PyTorch's autograd and tracers, called directly and as operators."""

import os
from pathlib import Path

from harness import missing

SCRIPT = '''
    import copy, inspect, pickle, torch, kninja, kninja.torch
    from torch.fx.experimental.proxy_tensor import make_fx

    def refused(cause, function, *arguments, **named):
        try:
            function(*arguments, **named)
        except Exception as error:
            assert cause in str(error), error
        else:
            raise SystemExit(f"no error: {cause}")

    library = kninja.load_inline("""
        extern "C" {
        void scale(float* x, int n) { while (n--) x[n] *= 2; }
        void axpy(float* x, const float* b, float* y, long n, float a = 3) {
          while (n--) y[n] = a * x[n] + (b ? b[n] : 0);
        }
        }""")
    x = torch.arange(4.0)

    for given in (lambda x: x, lambda x: x.numpy()):
        for early in (False, True):
            trace = make_fx(lambda x: library.scale(given(x), 4) or x, pre_dispatch=early)
            refused("being traced", trace, x.clone())
    refused("no memory", library.scale, torch._efficientzerotensor(4), 4)
    refused("argument 1", torch.func.functionalize(lambda x: library.scale(x + 1, 4)), x)

    for part in (lambda y: y, lambda y: y[:2]):
        leaf = x.clone().requires_grad_()
        y = leaf + 1
        before = y.sum()
        library.scale(part(y), 2)
        assert y.tolist() == [2, 4, 3, 4]
        refused("a direct call of a kernel", y.sum().backward)
        assert torch.autograd.grad(before, leaf)[0].tolist() == [1] * 4
    library.scale(leaf, 4)
    assert torch.autograd.grad((leaf * leaf).sum(), leaf)[0].equal(4 * x)

    size = {"n": lambda x: x.numel()}
    scaled = kninja.torch.operator("test::scale", library.scale, computed=size)
    refused("has no gradient", scaled, leaf + 1)
    with torch.no_grad():
        scaled(x=leaf)
    assert leaf.equal(4 * x)

    rules = {
        "outputs": {"y": lambda x, kind=torch.float32: torch.empty_like(x, dtype=kind)},
        "computed": size,
        "backward": lambda grad, x, b, a: (a * grad, None if b is None else grad),
    }
    refused("say changes=[]", kninja.torch.operator, "test::axpy", library.axpy, **rules)
    refused("namespace", kninja.torch.operator, "axpy", library.axpy, **rules)
    refused("cannot be an output", kninja.torch.operator, "a::b", library.axpy, outputs={"b": 0})
    axpy = kninja.torch.operator("test::axpy", library.axpy, changes=[], **rules)
    assert (axpy.__name__, str(inspect.signature(axpy))) == ("axpy", "(x, b, a: float = 3)")
    assert axpy(x, x, a=1).equal(2 * x)
    assert copy.deepcopy(axpy) is axpy is pickle.loads(pickle.dumps(axpy))
    leaf = torch.zeros(4, requires_grad=True)
    result = axpy(leaf.exp(), None)
    assert result.tolist() == torch.autograd.grad(result.sum(), leaf)[0].tolist() == [3] * 4
'''


def test_no_gradient_or_trace_is_silently_wrong(project):
    pythons = os.environ.get("KNINJA_TEST_TORCH") or missing("a Python in KNINJA_TEST_TORCH")
    python = pythons.split(":")[-1]
    # conda-forge's builds leave it to the process to have loaded this.
    sleef = next(Path(python).parents[1].glob("lib/libsleef.so.3"), None)
    project.python(SCRIPT, interpreter=python, env={"LD_PRELOAD": sleef})
