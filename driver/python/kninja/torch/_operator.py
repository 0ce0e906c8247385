"""Makes a kernel one of PyTorch's operators."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

from kninja._kernel import Kernel
from kninja._signature import Parameter

Rules = Mapping[str, Callable[..., Any]]


def _schema_type(parameter: Parameter, alias: int) -> str:
    if parameter.is_pointer:
        return "Tensor" if parameter.is_const else f"Tensor(a{alias}!)"
    return {"f": "float", "b": "bool"}.get(parameter.kind, "SymInt")


def _bound(rules: Rules, inputs: Mapping[str, Parameter]) -> Callable[..., dict[str, Any]]:
    """A function that gives each rule the inputs that its parameters name."""
    wanted = {name: list(inspect.signature(rule).parameters) for name, rule in rules.items()}
    for name, needs in wanted.items():
        if unknown := [need for need in needs if need not in inputs]:
            raise TypeError(
                f"the rule for '{name}' takes '{unknown[0]}', and the operator's inputs are: "
                + ", ".join(inputs)
            )
    return lambda values: {
        name: rule(**{need: values[need] for need in wanted[name]}) for name, rule in rules.items()
    }


def operator(
    name: str,
    kernel: Kernel,
    *,
    outputs: Rules | None = None,
    computed: Rules | None = None,
    backward: Callable[..., Any] | None = None,
) -> Callable[..., Any]:
    """Registers `kernel` as the operator `name`, such as "mylib::scale", and returns that.

    `outputs` make the empty tensors that the kernel fills, and `computed` its other arguments, such
    as sizes. Both go by the kernel's parameter names, and take those of the operator's inputs that
    they name. The inputs are the kernel's remaining parameters. `backward` gets a gradient for each
    output and then the inputs, and returns a gradient for each tensor among those.
    """
    import torch

    outputs, computed = outputs or {}, computed or {}
    parameters = dict(zip(kernel.__signature__.parameters, kernel._parameters, strict=True))
    for key in (*outputs, *computed):
        if key not in parameters:
            raise TypeError(f"{kernel.__name__} has no '{key}'; it has: {', '.join(parameters)}")
    if kernel._result.is_pointer or kernel._result.kind not in "vi":
        raise TypeError(f"{kernel.__name__} must return nothing, or an integer status")
    inputs = {key: one for key, one in parameters.items() if key not in {*outputs, *computed}}
    tensors = [key for key, one in inputs.items() if one.is_pointer]
    changed = [key for key in tensors if not inputs[key].is_const]
    if changed and backward:
        raise TypeError(f"'{changed[0]}' must be const or an output, for there to be a gradient")
    make_outputs, compute = _bound(outputs, inputs), _bound(computed, inputs)

    def dense(arguments: tuple[Any, ...]) -> dict[str, Any]:
        values = dict(zip(inputs, arguments, strict=True))
        return values | {key: values[key].contiguous() for key in tensors}

    def returned(made: dict[str, Any]) -> Any:
        return (*made.values(),) if len(made) > 1 else next(iter(made.values()), None)

    def run(*arguments: Any) -> Any:
        values = dense(arguments)
        made = make_outputs(values)
        everything = values | made | compute(values)
        if status := kernel(*(everything[key] for key in parameters)):
            raise RuntimeError(f"{kernel.__name__} returned {status}")
        for key, given in zip(inputs, arguments, strict=True):
            if key in changed and values[key] is not given:
                given.copy_(values[key])
        return returned(made)

    listed = ", ".join(
        f"{_schema_type(one, i)} {key}" for i, (key, one) in enumerate(inputs.items())
    )
    results = "Tensor" if len(outputs) == 1 else f"({', '.join('Tensor' for _ in outputs)})"
    made: Any = torch.library.custom_op(
        name, run, mutates_args=changed, schema=f"({listed}) -> {results}"
    )
    made.register_fake(lambda *arguments: returned(make_outputs(dense(arguments))))
    if backward:
        _add_gradient(made, backward, [one.is_pointer for one in inputs.values()])
    function: Callable[..., Any] = made
    return function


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
