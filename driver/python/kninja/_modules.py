"""Generated Python modules, kept in the store by hash."""

import hashlib
import json
import linecache
import os
import re
import sys
import threading
import types
from collections.abc import Mapping
from pathlib import Path

from kninja import _core
from kninja._paths import from_core

_FORMAT = 1
# A module may load others, and no other thread may see one that is half run.
_locks: dict[str, threading.RLock] = {}
os.register_at_fork(after_in_child=_locks.clear)


def _put(data: bytes) -> tuple[str, str | None]:
    digest = hashlib.sha256(data).hexdigest()
    if not (path := _core.find_blob(digest)):
        _core.put_blob(data)
        path = _core.find_blob(digest)
    return digest, path and from_core(path)


def store_module(code: str, origins: Mapping[int, tuple[str, int]] | None = None) -> str:
    """Returns the key by which any process with this cache can load the module.

    `origins` maps a line of `code` to the file and line that it, and those after it up to the next
    one given, came from. Tracebacks show them.
    """
    lines = sorted([int(line), str(file), int(at)] for line, (file, at) in (origins or {}).items())
    return _put(json.dumps({"kninja module": _FORMAT, "code": code, "origins": lines}).encode())[0]


def _with_origins(code: str, origins: dict[int, str]) -> list[str]:
    lines = []
    note = ""
    for number, line in enumerate(re.split("\r\n|\r|\n", code), 1):
        note = origins.get(number, note)
        lines.append(f"{line}{note if line.strip() else ''}\n")
    return lines


def load_module(key: str) -> types.ModuleType:
    """Runs a stored module, once in a process. Raises KeyError if the cache no longer has it."""
    with _locks.setdefault(key, threading.RLock()):
        return _load(key)


def _load(key: str) -> types.ModuleType:
    name = f"kninja_module_{key}"
    if name in sys.modules:
        return sys.modules[name]
    blob = _core.find_blob(key)
    data = Path(from_core(blob)).read_bytes() if blob else b""
    if not data.startswith(b'{"kninja module": %d,' % _FORMAT):
        raise KeyError(f"the cache has no module {key}; store it again")
    stored = json.loads(data)
    code = stored["code"].removeprefix("\ufeff")
    origins = {
        line: f"  # from {' '.join(file.splitlines())}:{at}" for line, file, at in stored["origins"]
    }
    lines = _with_origins(code, origins)
    # Python's own report of an uncaught exception reads the file, and all else reads linecache.
    path = _put("".join(lines).encode(errors="replace"))[1] or f"<{name}>"
    linecache.cache[path] = (len(code), None, lines, path)
    module = sys.modules[name] = types.ModuleType(name)
    module.__file__ = path
    try:
        exec(compile(code, path, "exec", dont_inherit=True), vars(module))
    except BaseException:
        del sys.modules[name]
        raise
    return module
