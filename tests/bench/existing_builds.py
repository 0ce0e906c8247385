"""Times a real library's own build: cold, after an edit to a header, and warm in a new folder."""

import shutil
import sys
from contextlib import ExitStack
from pathlib import Path

from builders import BenchError, Setup, batched_note, compiler_name, in_turn
from real_libraries import RealLibrary
from report import CCACHE, COLD, HEADER_EDIT, NEW_FOLDER, PLAIN, Results
from source_tree import Digests, Tree
from tree_builders import Ccache, Manifest, Plain, Sccache, Wrap
from value_checks import Built, archive, exported, other_objects

BY_MANIFEST = ", by manifest"
WARM_TARGET = 1.5
EXTRA_WARM_SAMPLES = 2


def reason_to_skip(peers: bool) -> str | None:
    caches = ["ccache", "sccache"] if peers else []
    for tool in ("cmake", "ninja", compiler_name("c"), compiler_name("cpp"), *caches):
        if not shutil.which(tool):
            return f"{tool} is not installed"
    return None


def differing(first: Digests, second: Digests) -> list[str]:
    return [name for name in first if first[name] != second[name]]


def expect_same(plain: Digests, kninja: Digests, scenario: str) -> None:
    if wrong := differing(plain, kninja):
        raise BenchError(f"{scenario}: these differ from the plain build's: {', '.join(wrong)}")


class Run:
    """One library's scenarios. Later ones use the caches and digests that earlier ones leave."""

    def __init__(self, setup: Setup, library: RealLibrary, scale: float, directory: Path):
        self.results = Results()
        self._setup, self._library, self._scale, self._directory = setup, library, scale, directory
        self._tree = self._new_tree("first")
        self._count = len(self._tree.objects)
        self._kept = library.package.home / "objects"
        self._others = other_objects(self._tree, library.check_needs, self._kept)
        self._plain: Digests = {}
        self._symbols: set[str] = set()
        self._filled: Wrap | None = None
        self.results.notes["objects"] = (
            f"{self._count} objects. Those by `wrap` are the plain build's, byte for byte."
        )

    def cold_round(self, turn: int) -> None:
        """Each tool builds from nothing, and again after the edit."""
        tree, folder = self._tree, self._directory / f"round-{turn + 1}"
        plain, wrap = Plain(), Wrap(self._setup, folder / "cache")
        manifest = Manifest(self._setup, folder / "manifest")
        by_manifest = self._library.manifest_target is not None and self._setup.manifest
        scenarios = [COLD, HEADER_EDIT] if "edit" in self._setup.scenarios else [COLD]
        digests: dict[tuple[str, Plain], Digests] = {}
        for tool in in_turn([plain, wrap, manifest] if by_manifest else [plain, wrap], turn):
            tool.reset(tree)
            written: set[tuple[Path, int]] = set()
            for scenario in scenarios:
                if scenario == HEADER_EDIT:
                    tree.edit_header()
                seconds = tool.build(tree)
                if tool is manifest:
                    self.results.add(scenario + BY_MANIFEST, wrap.name, seconds)
                    self._check_manifest(manifest, scenario)
                    continue
                self.results.add(scenario, tool.name, seconds)
                if tool is plain and by_manifest:
                    self.results.add(scenario + BY_MANIFEST, PLAIN, seconds)
                digests[scenario, tool] = tree.digests()
                before, written = written, tree.write_times()
                self._check_compiles(tool, len(written - before), scenario)
        for scenario in scenarios:
            expect_same(digests[scenario, plain], digests[scenario, wrap], scenario)
        self._plain, self._filled = digests[COLD, plain], wrap

    def fill(self, peer: Plain) -> None:
        peer.reset(self._tree)
        self.results.add(COLD, peer.name, peer.build(self._tree))

    def warm(self, peers: list[Plain], samples: int) -> None:
        mapped = self._library.has_paths
        plain, wrap = self._plain, self._filled
        if mapped or not wrap:
            reference = Plain(mapped)
            wrap = Wrap(self._setup, self._directory / "warm-cache", mapped)
            for tool in (wrap, reference):
                tool.reset(self._tree)
                tool.build(self._tree)
            plain = self._tree.digests()
        tools = [wrap, *peers]
        for turn in range(samples):
            tree = self._new_tree(f"new-{turn + 1}")
            for tool in in_turn(tools, turn):
                tool.reset(tree)
                self.results.add(NEW_FOLDER, tool.name, tool.build(tree))
                note = f"In a new folder, {tool.name}: {tool.hits} of {self._count} calls hit"
                if tool is wrap:
                    wrap.expect_all("cached", self._count, NEW_FOLDER)
                    expect_same(plain, tree.digests(), NEW_FOLDER)
                    self._check_values(tree, self._archive(tree))
                    note += " with --map-paths; the plain build had -ffile-prefix-map" * mapped
                else:
                    note += f", and {len(differing(plain, tree.digests()))} objects differ"
                self.results.notes[tool.name] = f"{note}."
            # A peer that misses is a cold build again, which would take too long to repeat.
            tools = [tool for tool in tools if 2 * tool.hits > self._count]
            if turn < samples - 1:
                shutil.rmtree(tree.root)

    def _new_tree(self, name: str) -> Tree:
        library, root = self._library, self._directory / name
        return Tree(self._setup, library.project, library.package.unpacked(), root, self._scale)

    def _archive(self, tree: Tree) -> Path:
        return archive(tree.paths(), self._directory / "objects.a")

    def _check_compiles(self, tool: Plain, count: int, scenario: str) -> None:
        if scenario == HEADER_EDIT:
            header = self._library.project.header
            self.results.notes["edit"] = f"The edit to {header} rebuilds {count} of them."
        if isinstance(tool, Wrap):
            tool.expect_all("compiled", count, scenario)
            self._check_values(self._tree, self._archive(self._tree))
        elif not self._symbols:
            self._symbols = exported(self._archive(self._tree))

    def _check_manifest(self, manifest: Manifest, scenario: str) -> None:
        """Batches give other objects, so only symbols and values can be compared."""
        if scenario == COLD:
            self.results.notes["manifest"] = (
                f"By manifest, {batched_note(manifest.cache, self._count)} "
                "Its symbols and values were checked, not its bytes."
            )
        # The plain build goes first in the first round.
        if missing := self._symbols - exported(manifest.archive):
            raise BenchError(f"the manifest's library lacks {', '.join(sorted(missing))}")
        self._check_values(self._tree, manifest.archive)

    def _check_values(self, tree: Tree, path: Path) -> None:
        built = Built(path, self._others, tree.source, self._kept, self._directory)
        self.results.notes["values"] = f"Values are right: {self._library.check(built)}."


def measure(setup: Setup, library: RealLibrary, scale: float, repeat: int, directory: Path) -> str:
    cold, warm = bool(setup.scenarios & {"cold", "edit"}), "warm" in setup.scenarios
    if not cold and not warm:
        return "  Skipped: --only names none of its scenarios."
    run = Run(setup, library, scale, directory)
    for turn in range(repeat if cold else 0):
        print(f"  round {turn + 1} of {repeat}", file=sys.stderr)
        run.cold_round(turn)
    with ExitStack() as stack:
        peers: list[Plain] = []
        if setup.peers and setup.scenarios & {"cold", "warm"}:
            print("  ccache and sccache", file=sys.stderr)
            peers = [Ccache(directory / "ccache"), Sccache(directory / "sccache")]
        for peer in peers:
            stack.callback(peer.stop)
        for peer in peers:
            run.fill(peer)
        if warm:
            print("  new folders", file=sys.stderr)
            run.warm(peers, repeat + EXTRA_WARM_SAMPLES)
    if not cold:
        run.results.seconds.pop(COLD, None)
    targets = {(NEW_FOLDER, CCACHE): WARM_TARGET}
    for scenario in (COLD, HEADER_EDIT):
        targets[scenario, PLAIN] = library.target
        if library.manifest_target is not None:
            targets[scenario + BY_MANIFEST, PLAIN] = library.manifest_target
    return run.results.render(targets if scale == 1 else {})
