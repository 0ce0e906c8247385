"""Times a CUDA library's own build: cold, after header edits, with one more arch, and by manifest.

For each number of archs, every tool starts with an empty cache and goes through one chain of
builds, each seeding the next: cold, the first edit, the second edit, one more arch. An edit adds a
host declaration at the top of a header that all files include. All tools get the same flags,
`--threads` among them, and the same -j. The speed-up is against the fastest peer.

These builds are slow, so none is run whose work would only repeat another's:

- Plain nvcc remembers nothing. It builds once for each set of archs, with the edits in place, and
  that time stands for the cold build and for both edits.
- To ccache and sccache the second edit is like the first, whose time stands for both.

After each build by `wrap`, every object's PTX and machine code must equal plain nvcc's. Builds from
before the last edit are compared with that same plain build, which also shows that the edits leave
device code alone. Only if they differ does plain nvcc build that earlier state too, untimed.

A manifest may compile several sources as one unit, so there the kernels are compared by name. A
missing kernel or host symbol is an error. Kernels with other machine code are counted.
"""

import shutil
import sys
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median

import cuda_tools
from builders import BenchError, Setup, compiler_name, in_turn
from cuda_code import DeviceCode, device_code, without_module_id
from cuda_libraries import CudaLibrary, Part
from cuda_tree import CudaTree, cuda_environment
from report import CCACHE, PLAIN, SCCACHE, Results, cell, indented, table, verdict
from tree_builders import Ccache, Manifest, Plain, Sccache, Wrap
from value_checks import archive, exported

ARCHS = ("80", "86", "89", "90")
STEPS = ("cicc", "ptxas")

_CACHES: dict[str, type[Ccache | Sccache]] = {"ccache": Ccache, "sccache": Sccache}
_COLUMNS = {PLAIN: "plain nvcc", CCACHE: "ccache", SCCACHE: "sccache"}


@dataclass(frozen=True)
class State:
    """What a build compiles."""

    arch_count: int
    edits: int = 0

    @property
    def archs(self) -> tuple[str, ...]:
        return ARCHS[: self.arch_count]


@dataclass(frozen=True)
class Scenario:
    name: str
    state: State
    target: float | None = None
    adds_arch: bool = False


Objects = dict[str, DeviceCode]
"""By source's name."""


def reason_to_skip(setup: Setup) -> str | None:
    if not setup.scenarios & {"cold", "edit", "arch", "manifest"}:
        return "--only names none of its scenarios"
    for tool in ("cmake", "ninja", compiler_name("cuda")):
        if not shutil.which(tool):
            return f"{tool} is not installed"
    for tool in ("cuobjdump", *sorted(setup.caches)):
        if not shutil.which(cuda_tools.program(tool)):
            return f"{tool} is not installed, nor is micromamba, which would fetch it"
    return None


def differing(first: Objects, second: Objects) -> list[str]:
    return [name for name in first if first[name] != second[name]]


def _symbols(path: Path) -> set[str]:
    """nvcc exports some names of unnamed namespaces, though no other file can use them."""
    return {without_module_id(name) for name in exported(path) if "_GLOBAL__N_" not in name}


class Run:
    """The scenarios of one part of a library."""

    def __init__(self, setup: Setup, tree: CudaTree, part: Part, directory: Path):
        self._setup, self._tree, self._part, self._directory = setup, tree, part, directory
        self._results = Results()
        self._scenarios: dict[str, Scenario] = {}
        self._steps: dict[str, list[int] | None] = {}
        """By scenario, how often each of STEPS ran, if kninja reported that."""
        self._plain: dict[State, Objects] = {}
        self._symbols: dict[int, set[str]] = {}

    def measure(self, arch_count: int, turn: int) -> None:
        setup, chain = self._setup, self._chain(arch_count)
        by_wrap = bool(setup.scenarios & {"cold", "edit"}) or len(chain) > 1
        by_manifest = (
            "manifest" in setup.scenarios and setup.manifest and arch_count == setup.arch_counts[0]
        )
        if not by_wrap and not by_manifest:
            return
        folder = self._directory / f"archs-{arch_count}-round-{turn + 1}"
        cold = chain[0]
        manifest = Scenario(f"{cold.name}, by manifest", cold.state, self._part.manifest_target)
        self._scenarios |= {s.name: s for s in chain * by_wrap + [manifest] * by_manifest}

        built: dict[str, dict[State, Objects]] = {}
        library = Manifest(setup, folder / "manifest", [f"{a}+PTX" for a in cold.state.archs])
        library.environment["CUDACXX"] = cuda_environment()["CUDACXX"]
        names = ["plain", *["wrap"] * by_wrap, *["manifest"] * by_manifest, *sorted(setup.caches)]
        for name in in_turn(names, turn):
            if name == "plain":
                self._by_plain_nvcc(chain)
            elif name == "wrap":
                built[name] = self._by_wrap(chain, Wrap(setup, folder / "cache"))
            elif name == "manifest":
                self._start(library, cold.state)
                self._add(manifest, Wrap.name, library.build(self._tree))
            else:
                built[name] = self._by_cache(chain, name, folder / name)

        last_edit = chain[-1].state.edits
        if by_manifest:
            for peer, samples in self._results.seconds[cold.name].items():
                if peer != Wrap.name:
                    self._results.add(manifest.name, peer, samples[-1])
            self._check_manifest(library, replace(cold.state, edits=last_edit))
        for state, objects in built.pop("wrap", {}).items():
            self._check_wrap(state, objects, last_edit)
        for name, states in built.items():
            for state, objects in states.items():
                self._check_cache(name, replace(state, edits=last_edit), objects)
        if chain[-1].adds_arch:
            self._note_changes_by_new_arch(chain[-1].state)

    def render(self, with_targets: bool) -> str:
        seconds = self._results.seconds
        peers = [peer for peer in _COLUMNS if any(peer in times for times in seconds.values())]
        headings = ["", "kninja", *(_COLUMNS[peer] for peer in peers), "speed-up", "target"]
        rows = [[*headings, *(f"{step} ran" for step in STEPS)]]
        for name, scenario in self._scenarios.items():
            times, steps = seconds[name], self._steps.get(name)
            ratio = min(median(times[peer]) for peer in peers) / median(times[Wrap.name])
            judged = ""
            if scenario.adds_arch and steps:
                count = len(self._tree.objects)
                judged = verdict(f"{count} of each step", all(ran == count for ran in steps))
            elif scenario.target and with_targets:
                judged = verdict(f"{scenario.target:.3g}x", ratio >= scenario.target)
            counts = map(str, steps) if steps else ["?" * (name in self._steps)] * len(STEPS)
            cells = [cell(times[tool]) for tool in (Wrap.name, *peers)]
            rows.append([name, *cells, f"{ratio:.2f}x", judged, *counts])
        return indented([*table(rows), *self._results.notes.values()])

    def _chain(self, count: int) -> list[Scenario]:
        archs = "1 arch" if count == 1 else f"{count} archs"
        chain = [Scenario(f"{archs}, cold", State(count), 1)]
        if "edit" in self._setup.scenarios:
            target = self._part.edit_targets.get(count)
            chain.append(Scenario(f"{archs}, first edit", State(count, 1), target))
            chain.append(Scenario(f"{archs}, second edit", State(count, 2), target))
        if "arch" in self._setup.scenarios and count == self._setup.arch_counts[-1]:
            wider = replace(chain[-1].state, arch_count=count + 1)
            chain.append(Scenario(f"{archs} and one more", wider, adds_arch=True))
        return chain

    def _start(self, tool: Plain, state: State) -> None:
        self._tree.archs = state.archs
        tool.reset(self._tree)

    def _build(self, tool: Plain, state: State) -> tuple[float, Objects]:
        tree = self._tree
        tree.use_archs(state.archs)
        tree.edit_header(state.edits)
        before = tree.write_times()
        seconds = tool.build(tree)
        if untouched := before & tree.write_times():
            raise BenchError(f"{tool.name} did not rebuild {min(untouched)[0]}")
        sources = [tree.compiles[name].source.name for name in tree.objects]
        code = [device_code(path, state.archs) for path in tree.paths()]
        return seconds, dict(zip(sources, code, strict=True))

    def _add(self, scenario: Scenario, tool: str, seconds: float) -> None:
        self._results.add(scenario.name, tool, seconds)
        print(f"  {scenario.name}, {tool}: {seconds:.1f} s", file=sys.stderr)

    def _build_plainly(self, state: State) -> float:
        plain = Plain()
        self._start(plain, state)
        seconds, self._plain[state] = self._build(plain, state)
        objects = archive(self._tree.paths(), self._tree.root / "objects.a")
        self._symbols[state.arch_count] = _symbols(objects)
        return seconds

    def _by_plain_nvcc(self, chain: list[Scenario]) -> None:
        seconds: dict[State, float] = {}
        for scenario in chain:
            state = replace(scenario.state, edits=chain[-1].state.edits)
            if state not in seconds:
                seconds[state] = self._build_plainly(state)
            self._add(scenario, PLAIN, seconds[state])
        if chain[-1].state.edits:
            self._results.notes["edit"] = (
                f"The edits are to {self._tree.header}. Plain nvcc's one build stands for cold and "
                "both edits, and another cache's first edit for its second."
            )

    def _by_wrap(self, chain: list[Scenario], wrap: Wrap) -> dict[State, Objects]:
        built, notes = {}, self._results.notes
        self._start(wrap, chain[0].state)
        for scenario in chain:
            seconds, built[scenario.state] = self._build(wrap, scenario.state)
            self._add(scenario, wrap.name, seconds)
            if wrap.counts["total"] != len(self._tree.objects) or wrap.counts["passed"]:
                raise BenchError(f"{scenario.name}: kninja reports {wrap.counts}")
            ran = [wrap.stages.get(step, {}).get("run", 0) for step in STEPS]
            self._steps[scenario.name] = ran if wrap.stages else None
            if not wrap.stages:
                notes["stages"] = "?: kninja's report has no `stages`, so its steps are not known."
        notes["code"] = "By `wrap`, the PTX and machine code of every object are plain nvcc's."
        return built

    def _by_cache(self, chain: list[Scenario], name: str, folder: Path) -> dict[State, Objects]:
        cache = _CACHES[name](folder, cuda_tools.program(name))
        built, hits, seconds = {}, [], 0.0
        try:
            self._start(cache, chain[0].state)
            for scenario in chain:
                state = replace(scenario.state, edits=min(scenario.state.edits, 1))
                if state not in built:
                    seconds, built[state] = self._build(cache, state)
                    hits.append(f"{scenario.name}: {cache.hits}")
                self._add(scenario, cache.name, seconds)
        finally:
            cache.stop()
        note = f"Hits of {cuda_tools.version(name)}. {'; '.join(hits)}."
        self._results.notes[f"{name} {chain[0].name}"] = note
        return built

    def _check_cache(self, name: str, edited: State, objects: Objects) -> None:
        notes = self._results.notes
        if "changed" not in notes and (wrong := differing(self._plain[edited], objects)):
            notes[f"{name} code"] = f"{name}'s device code is not plain nvcc's: {', '.join(wrong)}."

    def _check_wrap(self, state: State, objects: Objects, last_edit: int) -> None:
        edited = self._plain[replace(state, edits=last_edit)]
        if not differing(edited, objects):
            return
        if state not in self._plain:
            self._build_plainly(state)
        if wrong := differing(self._plain[state], objects):
            raise BenchError(f"{state}: device code is not plain nvcc's in {', '.join(wrong)}")
        changed = ", ".join(differing(self._plain[state], edited))
        self._results.notes["changed"] = f"The edits do change the device code of {changed}."

    def _check_manifest(self, manifest: Manifest, state: State) -> None:
        found = device_code(manifest.archive, state.archs)
        missing = self._symbols[state.arch_count] - _symbols(manifest.archive)
        same = total = 0
        for arch in state.archs:
            wanted = set().union(*(code[arch].kernels() for code in self._plain[state].values()))
            kernels = found[arch].kernels()
            missing |= dict(wanted).keys() - dict(kernels).keys()
            same, total = same + len(wanted & kernels), total + len(wanted)
        if missing:
            raise BenchError(f"the manifest's library lacks {', '.join(sorted(missing))}")
        self._results.notes["manifest"] = (
            f"By manifest, {same} of {total} kernels have plain nvcc's machine code. "
            f"Sources: {len(self._tree.objects)}; units: {len(found[state.archs[0]].ptx)}."
        )

    def _note_changes_by_new_arch(self, state: State) -> None:
        """Device code can depend on the whole list of archs, through `__CUDA_ARCH_LIST__`."""
        before, after = (
            self._plain[replace(state, arch_count=state.arch_count - 1)],
            self._plain[state],
        )
        pairs = [
            (code, after[name][arch]) for name in before for arch, code in before[name].items()
        ]
        ptx = sum(old.ptx != new.ptx for old, new in pairs)
        machine = sum(old.sections != new.sections for old, new in pairs)
        self._results.notes["arch"] = (
            f"Of plain nvcc's {len(pairs)} results for the earlier archs, the new arch changes the "
            f"PTX of {ptx} and the machine code of {machine}."
        )


def measure(setup: Setup, library: CudaLibrary, scale: float, repeat: int, directory: Path) -> str:
    parts = {name: part for name, part in library.parts.items() if name in setup.parts}
    if not parts:
        return "  Skipped: --part names none of its parts."
    tree = library.tree(setup, directory / "tree")
    tree.use_archs(ARCHS[: setup.arch_counts[0]])
    objects, texts = tree.all_objects(), []
    for name, part in parts.items():
        files = part.files[: max(1, round(len(part.files) * scale))]
        tree.select([_only_one(objects, file) for file in files])
        tree.warm_up()
        run = Run(setup, tree, part, directory / name)
        for turn in range(repeat):
            print(f"  {name}, round {turn + 1} of {repeat}", file=sys.stderr)
            for count in setup.arch_counts:
                run.measure(count, turn)
        sources = ", ".join(call.source.stem for call in tree.compiles.values())
        texts += [f"  {name}: {sources}", run.render(with_targets=scale == 1)]
    return "\n".join(texts)


def _only_one(objects: list[str], file: str) -> str:
    matches = [name for name in objects if file in name]
    if len(matches) != 1:
        raise BenchError(f"the build has {len(matches)} objects for {file}, not one")
    return matches[0]
