"""Starts a Ray head and two workers on this machine, and prints the address for KNINJA_CLUSTER.

It takes a new folder for their files, and serves those who have its RAY_AUTH_TOKEN. The cluster
ends when standard input does. A line there such as "kill head" or "kill worker0" ends that node at
once, to show what a build then does.
"""

import contextlib
import itertools
import os
import sys
import tempfile
from pathlib import Path
from typing import Any

WORKERS = ("worker0", "worker1")


def keep_to_this_machine(folder: Path) -> None:
    os.environ |= {
        # Despite its name, this is what has Ray listen on loopback alone.
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_USAGE_STATS_ENABLED": "0",
        # It would still report that reports are off. This is no address.
        "RAY_USAGE_STATS_REPORT_URL": "nowhere",
        "GRPC_VERBOSITY": "ERROR",
        "HOME": str(folder),
    }
    # Without this file the head asks the clouds' metadata services where it is, reports or not.
    (folder / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")


def kill(node: Any) -> None:
    """With all that it has started, as when its machine fails."""
    import psutil  # Ray brings it.

    for started in itertools.chain(*node.all_processes.values()):
        with contextlib.suppress(psutil.NoSuchProcess):
            parent = psutil.Process(started.process.pid)
            for process in (parent, *parent.children(recursive=True)):
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.kill()
    node.kill_all_processes(check_alive=False)


def main(folder: Path) -> None:
    keep_to_this_machine(folder)
    from ray.cluster_utils import Cluster

    cluster = Cluster(shutdown_at_exit=False)
    small = {"num_gpus": 0, "memory": 8 << 30, "object_store_memory": 1 << 30}
    nodes = {}
    try:
        nodes["head"] = cluster.add_node(num_cpus=0, include_dashboard=False, **small)
        for name in WORKERS:
            # As on a machine of its own, a worker has its own copies of the tools.
            os.environ["XDG_CACHE_HOME"] = str(folder / name)
            nodes[name] = cluster.add_node(num_cpus=1, wait=False, **small)
        cluster.wait_for_nodes()
        print(f"ray://{cluster.address}", flush=True)
        for line in sys.stdin:
            kill(nodes.pop(line.split()[1]))
            print("killed", flush=True)
    finally:
        for node in reversed(nodes.values()):
            kill(node)


if __name__ == "__main__":
    # A socket's path must be short.
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as short:
        os.environ["RAY_TMPDIR"] = short
        main(Path(sys.argv[1]).resolve())
