"""A library's function, with a name and a signature as Python's own have."""

import inspect
import operator
from functools import cached_property
from typing import TYPE_CHECKING, Any

from kninja import _core
from kninja._signature import (
    Parameter,
    parse_defaults,
    parse_parameter,
    parse_parameters,
    python_names,
)

if TYPE_CHECKING:
    from kninja._library import Library


def _annotation(parameter: Parameter) -> Any:
    if parameter.is_pointer:
        return inspect.Parameter.empty
    return {"f": float, "b": bool, "v": None}.get(parameter.kind, int)


class Kernel(_core.Function):
    def __init__(self, library: "Library", name: str, result: str, text: str, memory: int) -> None:
        self._result, self._parameters = parse_parameter(result), parse_parameters(text)
        super().__init__(library._loaded, name, self._result, [*self._parameters], memory)
        # Not the library itself, which holds this: both would then wait for the garbage collector.
        self._origin, self._path, self._text = library._origin, library.path, text
        self.__name__ = self.__qualname__ = name
        self.__doc__ = f"{result} {name}({text})"

    @cached_property
    def __signature__(self) -> inspect.Signature:
        defaults = parse_defaults(self._text)
        made: list[inspect.Parameter] = []
        is_optional = True
        names = python_names(self._parameters)
        for name, parameter in zip(names[::-1], self._parameters[::-1], strict=True):
            is_optional &= parameter.name in defaults
            made.append(
                inspect.Parameter(
                    name,
                    inspect.Parameter.POSITIONAL_OR_KEYWORD,
                    default=defaults[parameter.name] if is_optional else inspect.Parameter.empty,
                    annotation=_annotation(parameter),
                )
            )
        return inspect.Signature(made[::-1], return_annotation=_annotation(self._result))

    def _in_order(self, arguments: tuple[Any, ...], named: dict[str, Any]) -> tuple[Any, ...]:
        try:
            bound = self.__signature__.bind(*arguments, **named)
        except TypeError as error:
            count, given = len(self._parameters), len(arguments) + len(named)
            counts = f" takes {count} argument{'s' * (count != 1)}, not {given}"
            raise TypeError(f"{self.__name__}(){counts * (count != given)}: {error}") from None
        bound.apply_defaults()
        return bound.args

    def __deepcopy__(self, memo: dict[int, Any]) -> "Kernel":
        return self

    def __copy__(self) -> "Kernel":
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return operator.getitem, (self._origin, self.__name__)

    def __repr__(self) -> str:
        return f"<kninja.Kernel {self.__doc__}>"
