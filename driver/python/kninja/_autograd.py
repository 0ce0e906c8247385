"""What kninja._core does when a kernel is about to change a tensor that requires a gradient."""

from typing import Any

import torch


class _Changed(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(ctx: Any, tensor: Any) -> Any:
        ctx.mark_dirty(tensor)
        return tensor

    @staticmethod
    def backward(ctx: Any, gradient: Any) -> Any:
        raise RuntimeError(
            "a tensor was modified by an inplace operation, a direct call of a kernel, which has "
            "no gradient; make an operator of the kernel with kninja.torch.operator"
        )


def refuse_gradient(tensor: Any) -> None:
    """Its history no longer leads to its values. A leaf has none, and may be given new values."""
    whole = tensor if tensor._base is None else tensor._base
    if torch.is_grad_enabled() and not whole.is_leaf:
        _Changed.apply(whole)
