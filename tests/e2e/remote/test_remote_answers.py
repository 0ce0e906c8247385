"""A server of the tests' own, for S3's refusals and for a remote that is slow but steady."""

import collections
import contextlib
import hashlib
import hmac
import random
import re
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from fleet import builds_with_one_warning, check_values

SECRET = "s3cr3t"


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, headers, data = self.server.refusal(self, body) or self.look_up(body)
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(data)}).items():
            self.send_header(name, value)
        self.end_headers()
        with contextlib.suppress(OSError):
            for at in range(0, 0 if self.command == "HEAD" else len(data), 4000):
                time.sleep(self.server.pause if at else 0)
                self.wfile.write(data[at : at + 4000])

    do_GET = do_HEAD = do_PUT = answer

    def look_up(self, body):
        if self.command == "PUT":
            self.server.values[self.path] = body
        value = self.server.values.get(self.path)
        return self.server.miss if value is None else (200, {}, b"" if body else value)


def error(status, code, more="", **headers):
    return status, headers, f"<Error><Code>{code}</Code>{more}</Error>".encode()


def check_signature(request, body):
    """As S3 does: every x-amz header must be signed."""
    scope, names, signature = re.fullmatch(
        r"AWS4-HMAC-SHA256 Credential=\w+/(\S+), ?SignedHeaders=(\S+), ?Signature=(\w+)",
        request.headers["Authorization"],
    ).groups()
    sent = {name.lower() for name in request.headers if name.lower().startswith("x-amz-")}
    if sent - set(names.split(";")) or "x-amz-security-token" not in sent:
        return error(403, "AccessDenied", "<HeadersNotSigned>x-amz</HeadersNotSigned>")
    headers = "".join(f"{name}:{request.headers[name]}\n" for name in names.split(";"))
    parts = [request.command, request.path, "", headers, names, hashlib.sha256(body).hexdigest()]
    digest = hashlib.sha256("\n".join(parts).encode()).hexdigest()
    key = f"AWS4{SECRET}".encode()
    text = f"AWS4-HMAC-SHA256\n{request.headers['x-amz-date']}\n{scope}\n{digest}"
    for part in [*scope.split("/"), text]:
        key = hmac.digest(key, part.encode(), "sha256")
    return None if key.hex() == signature else error(403, "SignatureDoesNotMatch")


@pytest.fixture
def server(fleet):
    ThreadingHTTPServer.request_queue_size = 128
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as made:
        made.values, made.pause, made.refusal = {}, 0, check_signature
        made.miss = error(404, "NoSuchKey")
        fleet.env = {
            "KNINJA_REMOTE": "s3://bucket/a+b=é",
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{made.server_port}",
            "AWS_ACCESS_KEY_ID": "builder",
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_SESSION_TOKEN": f"{SECRET}/token==",
        }
        threading.Thread(target=made.serve_forever, args=[0.05], daemon=True).start()
        yield made
        made.shutdown()


def test_a_session_without_the_right_to_list_fills_and_reads_the_cache(fleet, server):
    server.miss = error(403, "AccessDenied", "<Message>Access Denied</Message>")
    assert "warning" not in fleet.machine(writes=True).kninja("build").stderr
    assert all(path.startswith("/bucket/a%2Bb%3D%C3%A9/") for path in server.values)
    reader = fleet.machine()
    assert reader.compiled() == 0
    check_values(reader)
    builds_with_one_warning(
        fleet.machine(), "SignatureDoesNotMatch", env={"AWS_SECRET_ACCESS_KEY": "other"}
    )


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        (
            error(301, "PermanentRedirect", **{"x-amz-bucket-region": "eu-west-1"}),
            "AWS_REGION=eu-west-1",
        ),
        (
            error(400, "AuthorizationHeaderMalformed", "<Region>eu-west-2</Region>"),
            "AWS_REGION=eu-west-2",
        ),
        (
            error(403, "AccessDenied", "not authorized to perform: s3:GetObject"),
            "check the credentials",
        ),
    ],
)
def test_a_refusal_says_what_to_change(fleet, server, answer, said):
    server.refusal = lambda request, body: answer
    builds_with_one_warning(fleet.machine(), said)


def test_a_steady_trickle_is_not_awaited_when_compiling_is_quicker(fleet, server):
    """Each of the object's 12 pieces comes at 40 KB a second, which together is no trickle."""

    def machine(**options):
        made = fleet.machine(1, **options)
        made.write("noise", random.Random(0).randbytes(12_000_000))
        made.write("k0.c", 'int k0(void) { return 100; } asm(".data; .incbin \\"noise\\"; .text");')
        return made

    machine(writes=True).build()
    server.pause = 0.1
    reader = machine()
    said = reader.kninja("build", env={"KNINJA_REMOTE_TIMEOUT": 0.5}).stderr
    assert "too slow" in said and "1 compiled" in said
    assert reader.value("k0") == 100


@pytest.mark.parametrize("status", [429, 503])
def test_a_busy_server_is_asked_again(fleet, server, status):
    asked = collections.Counter()

    def refuse_twice(request, body):
        asked[request.command, request.path] += 1
        return error(status, "SlowDown") if asked[request.command, request.path] <= 2 else None

    server.refusal = refuse_twice
    fleet.env["KNINJA_REMOTE_TIMEOUT"] = "60"
    assert "warning" not in fleet.machine(writes=True).kninja("build").stderr
    server.refusal = check_signature
    reader = fleet.machine()
    assert reader.compiled() == 0
    check_values(reader)


@pytest.mark.parametrize(("headers", "most"), [({}, 4), ({"Retry-After": 3600}, 1)])
def test_a_server_that_stays_busy_is_given_up(fleet, server, headers, most):
    asked = collections.Counter()

    def refuse(request, body):
        asked[request.path] += 1
        return error(503, "SlowDown", **headers)

    server.refusal = refuse
    builds_with_one_warning(fleet.machine(), "status 503", env={"KNINJA_REMOTE_TIMEOUT": 60})
    assert max(asked.values()) == most
