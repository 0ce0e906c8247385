"""A remote that is down, slow, full, damaged or not trusted."""

import os
import random
import signal

import pytest

from fleet import ESCAPED, builds_with_one_warning, check_values

SERVERS = ["redis", "http", "https", "s3"]


@pytest.mark.parametrize("kind", SERVERS)
def test_a_server_that_stalls_or_dies_costs_one_warning(fleet, kind):
    fleet.start(kind)
    os.killpg(fleet.server.group, signal.SIGSTOP)
    builds_with_one_warning(
        fleet.machine(writes=True), "cannot be used", env={"KNINJA_REMOTE_TIMEOUT": 0.3}
    )
    os.killpg(fleet.server.group, signal.SIGCONT)
    machine = fleet.machine(writes=True)
    killer = machine.wrapper("gcc", before=f"kill -KILL {fleet.server.group}")
    builds_with_one_warning(machine, "cannot be used", env={"CC": killer})
    builds_with_one_warning(fleet.machine(writes=True), "cannot be used")


@pytest.mark.parametrize("kind", SERVERS)
def test_wrong_credentials_are_not_shown(fleet, kind):
    machine = fleet.start(kind).machine(writes=True)
    wrong = {
        "KNINJA_REMOTE": fleet.env["KNINJA_REMOTE"].replace(ESCAPED, "s3cr3t"),
        "AWS_SECRET_ACCESS_KEY": "s3cr3t",
    }
    builds_with_one_warning(
        machine,
        "cannot be used",
        env=wrong | {"KNINJA_REMOTE_TOKEN": "s3cr3t" if kind == "https" else None},
    )


def test_certificates_are_verified(fleet):
    builds_with_one_warning(
        fleet.start("https").machine(), "certificate", env={"KNINJA_REMOTE_CA": None}
    )
    assert not (fleet.folder / "access.log").read_text()


@pytest.mark.parametrize(
    "server",
    [
        ("redis", "--maxmemory", "1"),
        ("http", "if ($request_method = PUT) { return 507; }"),
        ("http", 'return 200 "<html>";'),
    ],
)
def test_a_full_or_foreign_server_costs_one_warning(fleet, server):
    builds_with_one_warning(fleet.start(*server).machine(writes=True), "the remote cache")


@pytest.mark.parametrize("count", [3, 20])
def test_no_damage_gives_a_wrong_library_and_a_writer_mends_it(fleet, count):
    fleet.start("file").machine(count, writes=True).build()
    whole = {path: path.read_bytes() for path in sorted(fleet.data.rglob("*")) if path.is_file()}
    rng = random.Random(count)
    for _ in range(5):
        for path, data in whole.items():
            at = rng.randrange(len(data))
            flipped = data[:at] + bytes([data[at] ^ 4]) + data[at + 1 :]
            path.write_bytes(
                rng.choice([data, data, data[:at], flipped, rng.choice([*whole.values()])])
            )
        machine = fleet.machine(count, writes=True)
        assert machine.kninja("build").stderr.count("warning") <= 1
        check_values(machine, count)
        assert fleet.machine(count).compiled() == 0


def test_with_a_secret_only_signed_entries_count(fleet):
    fleet.start("file").machine(writes=True).build()
    fleet.env["KNINJA_REMOTE_SECRET"] = "s3cr3t"
    builds_with_one_warning(fleet.machine(writes=True), "not signed")
    assert fleet.machine().compiled() == 0
    builds_with_one_warning(fleet.machine(), "not signed", env={"KNINJA_REMOTE_SECRET": "other"})


def test_the_library_waits_for_a_dead_remote_once(fleet):
    fleet.start("redis").server.stop()
    run = fleet.machine(writes=True).python("""
        import kninja
        assert [kninja.load(f"k{i}.c")[f"k{i}"]() for i in range(3)] == [100, 101, 102]
        assert not kninja.find_entry("e", {})
    """)
    assert run.stderr.count("warning") == 1


@pytest.mark.parametrize(
    "url",
    [
        "ftp://:s3cr3t@127.0.0.1",
        "redis://:s3cr3t@127.0.0.1:x",
        "file://s3cr3t",
        "http://127.0.0.1:s3cr3t",
        "s3://",
    ],
)
def test_a_bad_url_is_refused_unquoted(fleet, url):
    error = fleet.machine().kninja("build", env={"KNINJA_REMOTE": url}, status=2).stderr
    assert "KNINJA_REMOTE" in error and "s3cr3t" not in error


def test_a_failed_build_shares_what_did_compile(fleet):
    broken = fleet.start("file").machine(writes=True)
    broken.write("k2.c", "int k2(void) { return missing; }")
    broken.kninja("build", "-j", 1, status=1)
    assert fleet.machine().compiled() == 1
