"""The keyword arguments of Spec, load and load_inline, for type checkers."""

import os
from collections.abc import Iterable, Mapping
from typing import Any, TypedDict

Path = str | os.PathLike[str]
Words = str | Iterable[str]
Paths = Path | Iterable[Path]
Keys = Mapping[str, Any]


class ManifestOptions(TypedDict, total=False):
    """docs/manifest.md says what each means. None is the same as leaving it out."""

    kind: str | None
    link: Paths | None
    constants: Path | Keys | Iterable[Path | Keys] | None
    device_binaries: Keys | Iterable[Keys] | None
    version: str | None
    soversion: str | int | None
    header: str | bool | None
    public: Keys | None
    include_dirs: Paths | None
    defines: Words | Keys | None
    flags: Paths | Mapping[str, Paths] | None
    isa: Words | None
    cuda_archs: str | float | Iterable[str | float] | None
    hip_archs: Words | None
    batch: str | bool | None
    openmp: bool | None
    cutlass: bool | None
    composable_kernel: bool | None
    language: str | None
    entry: str | None
    symbol: str | None
    variants: Keys | None
    where: str | None
    when: str | bool | None
    tune: Keys | None
    dispatch: Keys | None
    params: Keys | None
    signature: Words | Keys | None
    autoscheduler: str | None


class Options(ManifestOptions, total=False):
    name: str
    directory: Path
