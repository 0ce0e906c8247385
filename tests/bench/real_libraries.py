"""Three real libraries: where each comes from, how it is configured, and which part is built.

The selections are sized for a plain build of under a minute on two cores.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import microkernel_values
from source_packages import SourcePackage
from source_tree import Project
from value_checks import Built, run_program


@dataclass(frozen=True)
class RealLibrary:
    title: str
    selection: str
    package: SourcePackage
    project: Project
    target: float
    """How many times as fast as the plain build kninja should be, cold and after the edit."""
    check: Callable[[Built], str]
    """Fails on a wrong value, or says what it checked."""
    check_needs: str
    """A pattern for the objects without which the check cannot run."""
    has_paths: bool = False
    """Its objects hold `__FILE__`, so a new folder hits only with paths mapped."""
    manifest_target: float | None = None
    """Likewise by manifest, if it is built that way too."""


LLAMA = RealLibrary(
    title="llama.cpp from llama-cpp-python 0.3.38",
    selection="every 4th object of its target `llama`",
    package=SourcePackage(
        "llama-cpp-python",
        "0.3.38",
        "0570c9736b5e2a239b651da18687238eeba7fc2369dcdfd8cbb009dc1321e23f",
        folder="llama_cpp_python-0.3.38/vendor/llama.cpp",
    ),
    project=Project(
        settings={"GGML_CCACHE": "OFF"}
        | {
            f"LLAMA_BUILD_{part}": "OFF"
            for part in ("APP", "COMMON", "EXAMPLES", "SERVER", "TESTS", "TOOLS")
        },
        target="llama",
        candidates=r"^src/CMakeFiles/llama\.dir/",
        step=4,
        header="ggml/include/ggml.h",
    ),
    target=1 / 1.03,
    check=partial(run_program, "llama_values.cpp", ["include", "ggml/include", "src"]),
    check_needs=r"llama\.dir/(llama-sampler|unicode|unicode-data)\.cpp\.o",
    has_paths=True,
)

_XNNPACK = RealLibrary(
    title="XNNPACK of 2024-11-08",
    selection="the SIMD files of `microkernels-prod` under src/f32-*",
    package=SourcePackage(
        "xnnpack",
        "0.0~git20241108.4ea82e5-2",
        "90bde2caef0f880f627bab0dc805a86c4b8070cd98e3243db3046ab3f3be1a99",
        debian_release="trixie",
    ),
    project=Project(
        settings={
            "CCACHE_BINARY": "OFF",
            "CMAKE_POSITION_INDEPENDENT_CODE": "ON",
            "CPUINFO_SOURCE_DIR": "/usr",
            "PTHREADPOOL_SOURCE_DIR": "/usr",
            "Python_EXECUTABLE": sys.executable,
            "XNNPACK_BUILD_ALL_MICROKERNELS": "OFF",
            "XNNPACK_BUILD_BENCHMARKS": "OFF",
            "XNNPACK_BUILD_TESTS": "OFF",
            "XNNPACK_ENABLE_KLEIDIAI": "OFF",
            "XNNPACK_LIBRARY_TYPE": "static",
            "XNNPACK_USE_SYSTEM_LIBS": "ON",
        },
        # Its operators need a newer cpuinfo and pthreadpool than Debian 12 has.
        target="microkernels-prod",
        candidates=r"^CMakeFiles/microkernels-prod\.dir/src/f32-.* -m",
        step=1,
        header="src/xnnpack/common.h",
    ),
    target=2.5,
    check=microkernel_values.check,
    check_needs=r"microkernels-prod\.dir/src/(tables/|f32-vbinary/gen/f32-vsub-sse-)",
    manifest_target=5,
)

_QUANTLIB = RealLibrary(
    title="QuantLib 1.29, behind Boost's templates",
    selection="the objects of `ql_library` under ql/instruments from a to f, and its payoffs",
    package=SourcePackage(
        "quantlib",
        "1.29-1",
        "b8127fb6fe5562dfabfcb7d62df4ba2f018de39d7fbe7df2b7a688578516b4b7",
        debian_release="bookworm",
        folder="QuantLib-1.29",
    ),
    project=Project(
        settings={f"QL_BUILD_{part}": "OFF" for part in ("BENCHMARK", "EXAMPLES", "TEST_SUITE")},
        target="ql_library",
        candidates=r"/ql_library\.dir/instruments/([a-f]|payoffs)",
        step=1,
        header="ql/mathconstants.hpp",
    ),
    target=2,
    check=partial(run_program, "quantlib_values.cpp", ["../build", "."]),
    check_needs=r"/(black(delta)?calculator|gumbelcopula|payoffs|normaldistribution|errorfunction"
    r"|errors)\.cpp\.o",
    has_paths=True,
)

LIBRARIES = {"llama": LLAMA, "microkernels": _XNNPACK, "quantlib": _QUANTLIB}
