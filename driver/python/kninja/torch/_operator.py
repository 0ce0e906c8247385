"""Makes a kernel one of PyTorch's operators."""

import inspect
import re
from collections.abc import Callable, Collection, Mapping
from typing import Any

from kninja._kernel import Kernel
from kninja._signature import Parameter

Rules = Mapping[str, Callable[..., Any]]

_operators: dict[str, Callable[..., Any]] = {}


def _registered(name: str) -> Callable[..., Any]:
    """Pickles name this function."""
    if name not in _operators:
        raise LookupError(
            f"make the operator {name} with kninja.torch.operator before loading this"
        )
    return _operators[name]


def _schema_type(parameter: Parameter, alias: int, is_changed: bool) -> str:
    if parameter.is_pointer:
        return f"Tensor(a{alias}!)" if is_changed else "Tensor?"
    return {"f": "float", "b": "bool"}.get(parameter.kind, "SymInt")


def _needs(name: str, rule: Callable[..., Any], inputs: Collection[str]) -> list[str]:
    known = ", ".join(inputs)
    try:
        parameters = inspect.signature(rule).parameters.values()
    except (TypeError, ValueError):
        raise TypeError(
            f"the rule for '{name}' must be a Python function that names the inputs it needs, "
            f"among: {known}"
        ) from None
    needs = [one.name for one in parameters if one.name in inputs or one.default is one.empty]
    if unknown := [need for need in needs if need not in inputs]:
        raise TypeError(
            f"the rule for '{name}' takes '{unknown[0]}', and the operator's inputs are: {known}"
        )
    return needs


def _bound(rules: Rules, inputs: Collection[str]) -> Callable[..., dict[str, Any]]:
    """A function that gives each rule the inputs that its parameters name."""
    wanted = {name: _needs(name, rule, inputs) for name, rule in rules.items()}
    return lambda values: {
        name: rule(**{need: values[need] for need in wanted[name]}) for name, rule in rules.items()
    }


def _inputs_of(kernel: Kernel, outputs: Rules, computed: Rules) -> dict[str, Parameter]:
    if not isinstance(kernel, Kernel):
        raise TypeError(f"an operator is made of a library's function, not of {kernel!r}")
    parameters = dict(zip(kernel.__signature__.parameters, kernel._parameters, strict=True))
    for key in (*outputs, *computed):
        if key not in parameters:
            raise TypeError(f"{kernel.__name__} has no '{key}'; it has: {', '.join(parameters)}")
        if key in outputs and (parameters[key].is_const or not parameters[key].is_pointer):
            raise TypeError(
                f"'{key}' cannot be an output, since {kernel.__name__} cannot change it"
            )
    if kernel._result.is_pointer or kernel._result.kind not in "vi":
        raise TypeError(f"{kernel.__name__} must return nothing, or an integer status")
    return {key: one for key, one in parameters.items() if key not in {*outputs, *computed}}


def operator(
    name: str,
    kernel: Kernel,
    *,
    outputs: Rules | None = None,
    computed: Rules | None = None,
    backward: Callable[..., Any] | None = None,
    changes: Collection[str] | None = None,
) -> Callable[..., Any]:
    """Registers `kernel` as the operator `name`, such as "mylib::scale", and returns that.

    `outputs` make the empty tensors that the kernel fills, and `computed` its other arguments, such
    as sizes. Both go by the kernel's parameter names, and take those of the operator's inputs that
    they name. The inputs are the kernel's remaining parameters. `backward` gets a gradient for each
    output and then the inputs, and returns a gradient for each tensor among those. `changes` names
    the inputs that the kernel changes in place; by default, those whose pointers are not const.
    """
    import torch

    if not re.fullmatch(r"[A-Za-z_]\w*::[A-Za-z_][\w.]*", name):
        raise ValueError(f"an operator's name has a namespace, as in 'mylib::scale'; not {name!r}")
    outputs, computed = outputs or {}, computed or {}
    inputs = _inputs_of(kernel, outputs, computed)
    tensors = [key for key, one in inputs.items() if one.is_pointer]
    writable = [key for key in tensors if not inputs[key].is_const]
    changed = writable if changes is None else [changes] if isinstance(changes, str) else [*changes]
    if unknown := [key for key in changed if key not in writable]:
        raise TypeError(f"'{unknown[0]}' is not an input that {kernel.__name__} can change")
    if changed and backward:
        raise TypeError(
            f"'{changed[0]}' must be const or an output, for there to be a gradient; if "
            f"{kernel.__name__} only reads it, say changes=[]"
        )
    make_outputs, compute = _bound(outputs, inputs), _bound(computed, inputs)

    def dense(arguments: tuple[Any, ...]) -> dict[str, Any]:
        values = dict(zip(inputs, arguments, strict=True))
        return values | {
            key: values[key].contiguous() for key in tensors if values[key] is not None
        }

    def returned(made: dict[str, Any]) -> Any:
        return (*made.values(),) if len(made) > 1 else next(iter(made.values()), None)

    def run(*arguments: Any) -> Any:
        values = dense(arguments)
        made = make_outputs(values)
        everything = values | made | compute(values)
        for key in writable:
            # The call would count it as changed, and `data` has a count of its own.
            if key not in changed and values[key] is not None:
                everything[key] = values[key].data
        if status := kernel(*(everything[key] for key in kernel.__signature__.parameters)):
            raise RuntimeError(f"{kernel.__name__} returned {status}")
        for key, given in zip(inputs, arguments, strict=True):
            if key in changed and values[key] is not given:
                given.copy_(values[key])
        return returned(made)

    listed = ", ".join(
        f"{_schema_type(one, i, key in changed)} {key}"
        for i, (key, one) in enumerate(inputs.items())
    )
    results = "Tensor" if len(outputs) == 1 else f"({', '.join('Tensor' for _ in outputs)})"
    made: Any = torch.library.custom_op(
        name, run, mutates_args=changed, schema=f"({listed}) -> {results}"
    )
    made.register_fake(lambda *arguments: returned(make_outputs(dense(arguments))))
    if backward:
        _add_gradient(made, backward, [one.is_pointer for one in inputs.values()])
    signature = inspect.Signature([kernel.__signature__.parameters[key] for key in inputs])
    _make_function(made, name, signature, changed)
    _operators[name] = made
    return _operators[name]


def _make_function(made: Any, name: str, signature: inspect.Signature, changed: list[str]) -> None:
    """Gives it a name, a signature, defaults and copies. It stays one of PyTorch's objects."""
    import torch

    names = list(signature.parameters)
    defaults = {k: p.default for k, p in signature.parameters.items() if p.default is not p.empty}
    call = type(made).__call__

    class Operator(type(made)):  # type: ignore[misc]
        __signature__ = signature

        # torch.compile traces this.
        def __call__(self, /, *arguments: Any, **named: Any) -> Any:
            rest = {key: defaults[key] for key in names[len(arguments) :] if key in defaults}
            for key in changed:
                at = names.index(key)
                value = arguments[at] if at < len(arguments) else named.get(key)
                # PyTorch would let it pass, and give the gradient of the values before the change.
                if torch.is_grad_enabled() and getattr(value, "requires_grad", False):
                    raise RuntimeError(f"{name} changes '{key}' in place, so it has no gradient")
            return call(self, *arguments, **{**rest, **named})

        def __reduce__(self) -> tuple[Any, ...]:
            return _registered, (name,)

    made.__class__ = Operator
    made.__name__ = name.partition("::")[2]


def _add_gradient(made: Any, backward: Callable[..., Any], are_tensors: list[bool]) -> None:
    def save(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        pairs = list(zip(inputs, are_tensors, strict=True))
        ctx.save_for_backward(*(value for value, is_tensor in pairs if is_tensor))
        ctx.numbers = [value for value, is_tensor in pairs if not is_tensor]

    def gradients(ctx: Any, *given: Any) -> tuple[Any, ...]:
        tensors, numbers = iter(ctx.saved_tensors), iter(ctx.numbers)
        result = backward(*given, *(next(tensors if one else numbers) for one in are_tensors))
        found = list(result) if isinstance(result, tuple | list) else [result]
        if len(found) != sum(are_tensors):
            raise TypeError(f"backward must return {sum(are_tensors)} gradients, not {len(found)}")
        return tuple(found.pop(0) if one else None for one in are_tensors)

    made.register_autograd(gradients, setup_context=save)
