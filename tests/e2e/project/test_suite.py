"""What the suite promises of itself."""

import re
import signal
import sys
from pathlib import Path

E2E = Path(__file__).parents[1]
CARELESS = """
    import signal, subprocess, time, pytest

    def test_leaves_a_daemon():
        subprocess.run("setsid sleep 601 & echo $! > daemon", shell=True)

    @pytest.mark.timeout(0.1)
    def test_hangs():
        time.sleep(600)

    def test_interrupts():
        child = subprocess.Popen(["sleep", "602"])
        child.send_signal(signal.SIGINT)
        assert child.wait() == -signal.SIGINT
    """


def test_the_quick_tests_exist_and_come_from_every_folder():
    listed = re.findall(r"^(\w+/\w+\.py)(?:::(\w+))?", (E2E / "quick.txt").read_text(), re.M)
    for file, name in listed:
        assert f"def {name}(" in (E2E / file).read_text() if name else (E2E / file).exists(), name
    folders = {path.parent.name for path in E2E.glob("*/test_*.py")}
    assert {file.split("/")[0] for file, _ in listed} == folders


def test_a_careless_test_fails_and_signals_work_in_the_background(project):
    def ignore_and_block():
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])

    project.write("test_careless.py", CARELESS)
    project.write("impatient.py", "import conftest, processes\nprocesses.GRACE_SECONDS = 0")
    env = {"PYTHONPATH": f"{E2E}:{project.root}", "PYTHONDONTWRITEBYTECODE": 1}
    command = [sys.executable, "-m", "pytest", "-p", "conftest", "-p", "impatient"]
    said = project.run(*command, env=env, preexec_fn=ignore_and_block, status=1).stdout
    assert "1 failed, 2 passed, 1 error" in said and "Timeout" in said
    assert re.search(r"left these running:\n.*sleep 601", said)
    assert not Path("/proc", (project.root / "daemon").read_text().strip()).exists()
