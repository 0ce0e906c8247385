"""Specs, futures, and the three ways to build."""

import contextlib
import copy
import json
import os
import subprocess
import sys
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any

from kninja import _core, _progress
from kninja._harness import Harness, replace_function
from kninja._library import Library, Origin, open_library
from kninja._options import ManifestOptions, Options, Path
from kninja._paths import from_core, to_bytes, to_core
from kninja._program import PROGRAM, core_defaults, defaults

if TYPE_CHECKING:
    from typing_extensions import Unpack

Source = Path | Mapping[str, Any]

_KERNEL_KEYS = (
    "language",
    "entry",
    "symbol",
    "variants",
    "where",
    "when",
    "tune",
    "dispatch",
    "params",
    "signature",
    "autoscheduler",
)
# What stands under these is, or may hold, a path.
_PATH_KEYS = ("source", "file", "harness", "results", "include_dirs", "link", "flags")
_TEXT_KEYS = ("code", "defines", "variants", "params")
_C_TYPES = {
    "float64": "double",
    "float32": "float",
    "float16": "_Float16",
    "bool": "bool",
} | {f"{u}int{bits}": f"{u}int{bits}_t" for u in ("", "u") for bits in (8, 16, 32, 64)}


def _spelled(value: Any, is_path: bool = False) -> Any:
    if isinstance(value, os.PathLike) or (is_path and isinstance(value, str)):
        return to_core(value)
    if isinstance(value, list | tuple):
        return [_spelled(item, is_path) for item in value]
    if isinstance(value, dict):
        return {
            key: item if key in _TEXT_KEYS else _spelled(item, is_path or key in _PATH_KEYS)
            for key, item in value.items()
        }
    return value


def _dtype_name(value: Any) -> str:
    """Empty unless it is one of PyTorch's or NumPy's dtypes."""
    torch, numpy = sys.modules.get("torch"), sys.modules.get("numpy")
    if torch and isinstance(value, torch.dtype):
        return str(value).removeprefix("torch.")
    is_scalar_type = numpy and isinstance(value, type) and issubclass(value, numpy.generic)
    if numpy and (is_scalar_type or isinstance(value, numpy.dtype)):
        return str(numpy.dtype(value))
    return ""


def _plain(value: Any) -> Any:
    """For what JSON has no form of."""
    if isinstance(value, os.PathLike):
        return to_core(value)
    if isinstance(value, Mapping):
        return dict(value)
    if dtype := _dtype_name(value):
        if dtype not in _C_TYPES:
            raise TypeError(
                f"no one C type stands for {dtype}; give the name that your source uses"
            )
        return _C_TYPES[dtype]
    # NumPy's and PyTorch's numbers and arrays.
    if hasattr(value, "tolist") and not isinstance(value, type):
        return value.tolist()
    if isinstance(value, set | frozenset):
        return sorted(value)
    if isinstance(value, Iterable) and not isinstance(value, bytes):
        return list(value)
    raise TypeError(f"an option cannot hold {value!r}; give text, numbers, lists and dicts")


def _yaml(options: Mapping[str, Any]) -> str:
    given = {key: value for key, value in options.items() if value is not None}
    return json.dumps(_spelled(given), default=_plain, ensure_ascii=False) if given else ""


class Spec:
    """One library to build.

    Each source is a path, a glob, or a dict of a kernel's manifest keys such as `code`. The options
    are a library's manifest keys; a kernel's, such as `variants`, go to every source. Relative
    paths start from `directory`, or else the working directory. `name` is needed only where
    symbols have it, as those of constants do.
    """

    def __init__(
        self,
        sources: Source | Iterable[Source],
        *,
        name: str = "",
        directory: Path = "",
        **options: "Unpack[ManifestOptions]",
    ) -> None:
        own: dict[str, Any] = dict(options)
        shared = {key: own.pop(key) for key in _KERNEL_KEYS if key in own}
        kernels = []
        self._harnesses: dict[str, Harness] = {}
        for source in [sources] if isinstance(sources, (str, os.PathLike, Mapping)) else sources:
            keys = shared | (dict(source) if isinstance(source, Mapping) else {"source": source})
            self._harnesses |= replace_function(keys, own)
            code, file = keys.pop("code", ""), to_core(keys.pop("source", ""))
            if not isinstance(code, str):
                raise TypeError(f"a kernel's code must be a str, not {type(code).__name__}")
            kernels.append((code, file, _yaml(keys)))
        self._tuple = (kernels, _yaml(own), name, to_core(directory))

    def _anchored(self) -> "Spec":
        """The same, whatever the working directory becomes. It can be built, but not tuned."""
        anchored = copy.copy(self)
        anchored._harnesses = {}
        with contextlib.suppress(OSError):
            folder = os.path.join(to_core(os.getcwd()), self._tuple[3])
            anchored._tuple = (*self._tuple[:3], os.path.normpath(folder))
        return anchored


class Future:
    """A library on its way."""

    def __init__(self, future: _core.Future, origin: Origin | None = None) -> None:
        self._future = future
        self._origin = origin
        self._library: Library | None = None
        self._warned = False

    def done(self) -> bool:
        return self._future.wait_for(0)

    def cancel(self) -> None:
        """Ends it with an error. Compilers stop once no other future needs them."""
        self._future.cancel()

    def result(self, timeout: float | None = None) -> Library:
        """Raises BuildError with the compiler's message, or TimeoutError. Ctrl-C cancels it."""
        if self._library is None:
            self._wait(timeout)
            self._library = Library(self._future.get(), self._origin)
        return self._library

    def path(self, timeout: float | None = None) -> str:
        """As result(), for a kind that cannot be loaded. The file lasts as long as this future."""
        self._wait(timeout)
        return from_core(self._future.path())

    def compiled(self) -> int:
        """How many of its kernels were not in the cache."""
        self._wait(None)
        return self._future.compiled()

    def _wait(self, timeout: float | None) -> None:
        try:
            if not _progress.wait(self._future, timeout):
                raise TimeoutError(f"the build did not end in {timeout} s")
        except KeyboardInterrupt:
            self.cancel()
            raise
        if not self._warned and (warnings := self._future.warnings()):
            self._warned = True
            print(warnings, end="", file=sys.stderr)


def submit(specs: Iterable[Spec]) -> list[Future]:
    """Starts one Ninja graph for all that are not cached. Their kernels share batches."""
    return submit_with(specs, {})


def submit_with(specs: Iterable[Spec], variables: dict[str, str]) -> list[Future]:
    """`variables` stand in for those of the environment, which is left as it is."""
    spelled = {name: to_core(value) for name, value in variables.items()}
    specs = list(specs)
    futures = _core.submit([spec._tuple for spec in specs], core_defaults(), spelled)
    origins = [Origin(_load_spec, spec._anchored()) for spec in specs]
    return [Future(*pair) for pair in zip(futures, origins, strict=True)]


def _load_spec(spec: Spec) -> Library:
    """Pickles name this function, and hold the spec's `_tuple`. Both must stay readable."""
    return submit([spec])[0].result()


def load(sources: Source | Iterable[Source], **options: "Unpack[Options]") -> Library:
    """Builds and loads one library. The arguments are those of Spec."""
    return submit([Spec(sources, **options)])[0].result()


def load_inline(code: str, **options: "Unpack[Options]") -> Library:
    """As load(), for source text. It is C++ unless `language` says otherwise."""
    return load({"code": code}, **options)


def build(
    manifest: Path = "kninja.yaml", *, build_dir: Path | None = None, jobs: int | None = None
) -> dict[str, Library]:
    """Runs `kninja build` into `build_dir`, and returns its shared libraries by name, loaded."""
    folder = to_bytes(build_dir or "kninja-out")
    command: list[str | bytes] = [PROGRAM, "build", "--json", "-B", folder]
    command += ["-j", str(jobs)] if jobs else []
    with subprocess.Popen(
        [*command, "--", to_bytes(manifest)],
        env=defaults() | dict(os.environ),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
    ) as process:
        assert process.stdout is not None and process.stderr is not None
        said = []
        try:
            # The summary comes last, and a reader of its own keeps a long one from blocking.
            reader = ThreadPoolExecutor(1).submit(process.stdout.read)
            for line in process.stderr:
                said.append(line)
                if sys.stderr and (sys.stderr.isatty() or line.startswith("kninja: waiting ")):
                    sys.stderr.write(line)
            summary = reader.result()
        except KeyboardInterrupt:
            process.terminate()
            raise
    if not summary:
        raise _core.BuildError("".join(said).strip())
    # JSON cannot spell every folder, and a library's own name is ASCII.
    lib = os.path.join(os.fsdecode(folder), "lib")
    libraries = json.loads(summary)["libraries"].items()
    paths = {name: os.path.join(lib, os.path.basename(made["path"])) for name, made in libraries}
    return {name: open_library(path) for name, path in paths.items() if path.endswith(".so")}
