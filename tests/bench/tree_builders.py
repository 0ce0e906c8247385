"""The ways to build a project's own tree: plainly, behind a compiler cache, or by a manifest."""

import json
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

import servers
from builders import CCACHE_AT_ITS_BEST, BenchError, Setup, timed, wait_for_background
from report import CCACHE, PLAIN, SCCACHE
from source_tree import Buildable, plain_environment


class Plain:
    """The project's Ninja graph as it is. Each of the others has a cache, empty at first."""

    name = PLAIN

    def __init__(self, map_paths: bool = False):
        self.map_paths = map_paths
        self.environment = plain_environment()
        self.hits = 0
        """How many of the last build's compiles were found in the cache."""

    def reset(self, tree: Buildable) -> None:
        tree.reset(map_paths=self.map_paths)

    def build(self, tree: Buildable) -> float:
        return timed(tree.ninja(), self.environment)[0]

    def stop(self) -> None:
        """Ends what it has left running."""


class Wrap(Plain):
    name = "kninja"

    def __init__(self, setup: Setup, cache: Path, map_paths: bool = False):
        super().__init__(map_paths)
        self._kninja = setup.kninja
        self.environment["KNINJA_CACHE_DIR"] = str(cache)
        self.counts: dict[str, int] = {}
        self.stages: dict[str, dict[str, int]] = {}

    def reset(self, tree: Buildable) -> None:
        tree.reset()

    def build(self, tree: Buildable) -> float:
        report = tree.root / "report.json"
        options = ["--report", str(report), *(["--map-paths"] if self.map_paths else [])]
        command = [self._kninja, "wrap", *options, "--", *tree.ninja()]
        seconds, _ = timed(command, self.environment, tree.root)
        reported = json.loads(report.read_text())
        self.counts, self.stages = reported["compiles"], reported.get("stages", {})
        self.hits = self.counts["cached"]
        return seconds

    def expect_all(self, outcome: str, count: int, scenario: str) -> None:
        if not self.counts[outcome] == self.counts["total"] == count:
            raise BenchError(f"{scenario}: kninja reports {self.counts}, not {count} {outcome}")


class Ccache(Plain):
    name = CCACHE

    def __init__(self, cache: Path, program: str = "ccache"):
        super().__init__()
        self._program = program
        del self.environment["CCACHE_DISABLE"]
        self.environment |= CCACHE_AT_ITS_BEST | {
            "CCACHE_DIR": str(cache),
            "CCACHE_TEMPDIR": str(cache / "tmp"),
            "CCACHE_DIRECT": "1",
            "CCACHE_NOHASHDIR": "1",
            "CCACHE_NOCOMPRESS": "1",
        }

    def reset(self, tree: Buildable) -> None:
        tree.reset(launcher=self._program)

    def build(self, tree: Buildable) -> float:
        self.environment["CCACHE_BASEDIR"] = str(tree.root)
        timed([self._program, "--zero-stats"], self.environment)
        seconds = super().build(tree)
        lines = timed([self._program, "--print-stats"], self.environment)[1].splitlines()
        counts = dict(line.split("\t") for line in lines)
        self.hits = int(counts["direct_cache_hit"]) + int(counts["preprocessed_cache_hit"])
        return seconds


class Sccache(Plain):
    """Its server is started beforehand, untimed, on a loopback port of its own."""

    name = SCCACHE

    def __init__(self, folder: Path, program: str = "sccache"):
        super().__init__()
        self._program = program
        folder.mkdir(parents=True)
        (folder / "config").touch()
        self.environment |= {
            "SCCACHE_DIR": str(folder / "cache"),
            "SCCACHE_CONF": str(folder / "config"),
            "SCCACHE_IDLE_TIMEOUT": "0",
        }
        foreground = ["env", "SCCACHE_START_SERVER=1", "SCCACHE_NO_DAEMON=1"]
        self._server = servers.Server(
            folder,
            lambda port: [*foreground, f"SCCACHE_SERVER_PORT={port}", program],
            self.environment,
        )
        self.environment["SCCACHE_SERVER_PORT"] = str(self._server.port)

    def reset(self, tree: Buildable) -> None:
        tree.reset(launcher=self._program)

    def build(self, tree: Buildable) -> float:
        timed([self._program, "--zero-stats"], self.environment)
        seconds = super().build(tree)
        _, output = timed([self._program, "--show-stats", "--stats-format=json"], self.environment)
        self.hits = sum(json.loads(output)["stats"]["cache_hits"]["counts"].values())
        return seconds

    def stop(self) -> None:
        self._server.stop()


class Manifest(Plain):
    """The same sources as a static library of kninja's, each with the flags of its own build."""

    name = "kninja by manifest"

    def __init__(self, setup: Setup, folder: Path, cuda_archs: Sequence[str] = ()):
        super().__init__()
        self._setup, self._folder = setup, folder
        self._options = {"cuda_archs": list(cuda_archs)} if cuda_archs else {}
        self.cache = folder / "cache"
        self.archive = folder / "out/lib/libbench.a"
        self.environment["KNINJA_CACHE_DIR"] = str(self.cache)

    def reset(self, tree: Buildable) -> None:
        tree.reset()
        calls = [tree.compiles[name] for name in tree.objects]
        columns = zip(*(call.flags for call in calls), strict=False)
        common = [column[0] for column in takewhile(lambda flags: len(set(flags)) == 1, columns)]
        kernels = [{"source": str(c.source), "flags": c.flags[len(common) :]} for c in calls]
        library = {"kind": "static", "flags": common, "kernels": kernels, **self._options}
        self._folder.mkdir(parents=True)
        manifest = json.dumps({"libraries": {"bench": library}}, indent=1)
        (self._folder / "kninja.yaml").write_text(manifest)

    def build(self, tree: Buildable) -> float:
        command = [self._setup.kninja, "build", "-B", "out", "-j", str(self._setup.jobs)]
        seconds, _ = timed(command, self.environment, self._folder)
        # The prefixes for later edits must not be made during a peer's build.
        wait_for_background(f"KNINJA_CACHE_DIR={self.cache}")
        return seconds
