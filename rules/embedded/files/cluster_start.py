"""Starts cluster_bridge.py in the background, and ends when that listens, or says why it cannot."""

import os
import socket
import sys


def knock(address: str) -> None:
    """Raises an error if nothing listens there. Ray would go on trying for minutes."""
    host, _, port = address.rpartition(":")
    socket.create_connection((host.strip("[]"), int(port)), timeout=5).close()


def become_bridge(address: str, path: str, tell: int) -> None:
    os.setsid()
    log = os.open("bridge.log", os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
    os.dup2(log, 1)
    os.dup2(log, 2)
    try:
        knock(address)
        import cluster_bridge

        cluster_bridge.main(address, path, lambda: os.write(tell, b"\n"))
    except ImportError as error:
        os.write(tell, f"{sys.executable} lacks Ray ({error}); install kninja[cluster]\n".encode())
    except Exception as error:
        os.write(tell, f"{' '.join(str(error).split())}\n".encode())


if __name__ == "__main__":
    hear, tell = os.pipe()
    if os.fork() == 0:
        os.close(hear)
        become_bridge(sys.argv[1], sys.argv[2], tell)
    else:
        os.close(tell)
        with open(hear) as said:
            problem = said.readline() or "Ray ended as it connected"
        sys.exit(problem.strip() or None)
