"""Sends PyTorch's native compiles through kninja: `import kninja.torch; kninja.torch.enable()`."""

import threading
import warnings

from kninja.torch import _hooks
from kninja.torch._operator import operator

__all__ = ["disable", "enable", "operator"]

_lock = threading.Lock()
_installed: list[_hooks.Hook] = []
_warned = False


def enable() -> None:
    """On a version of PyTorch whose hooks differ, warns once and leaves it to compile."""
    global _warned
    with _lock:
        if _installed:
            return
        try:
            hooks = _hooks.make_hooks()
        except _hooks.UnknownTorch as error:
            if not _warned:
                warnings.warn(
                    f"kninja leaves this PyTorch to compile by itself: {error}", stacklevel=2
                )
            _warned = True
            return
        for hook in hooks:
            setattr(hook.owner, hook.name, hook.replacement)
        _installed.extend(hooks)


def disable() -> None:
    """What has been compiled goes on working."""
    with _lock:
        while _installed:
            hook = _installed.pop()
            setattr(hook.owner, hook.name, hook.original)
