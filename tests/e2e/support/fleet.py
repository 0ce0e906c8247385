"""Machines that share nothing but a remote cache, and the servers that can be one."""

import base64
import contextlib
import hashlib
import itertools
import os
import shutil
import subprocess
from pathlib import Path

import servers
from harness import Project, need

PASSWORD = "s3cr3t/p@ss"
ESCAPED = "s3cr3t%2Fp%40ss"
NGINX = """
    daemon off; master_process off; pid pid; error_log stderr; {user}
    events {{ worker_connections 1024; }}
    http {{
      access_log access.log;
      client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp;
      uwsgi_temp_path tmp; scgi_temp_path tmp;
      server {{
        listen 127.0.0.1:{port} {ssl};
        root data; dav_methods PUT; create_full_put_path on;
        {more}
      }}
    }}
"""


class Fleet:
    def __init__(self, base):
        self.base = base
        self.folder = base / "server"
        self.data = self.folder / "data"
        self.env = {}
        self.server = None
        self.cleanup = contextlib.ExitStack()
        self._numbers = itertools.count()
        self.data.mkdir(parents=True)

    def keep(self, server):
        self.cleanup.callback(server.stop)
        return server

    def start(self, kind, *options):
        self.env = getattr(self, f"_{kind}")(*options)
        return self

    def machine(self, count=3, writes=False, **options):
        """Each has its own paths and cache, and `count` kernels: k0() gives 100, k1() 101."""
        number = next(self._numbers)
        project = Project(self.base / f"machine{number}", name=f"checkout {number}", **options)
        project.env |= self.env | ({"KNINJA_REMOTE_WRITE": 1} if writes else {})
        project.write("base.h", "#define BASE 100\n")
        for i in range(count):
            project.write(f"k{i}.c", f'#include "base.h"\nint k{i}(void) {{ return BASE + {i}; }}')
        project.manifest("k*.c")
        return project

    def redis_cli(self, *words):
        command = ["redis-cli", "-h", servers.HOST, "-p", str(self.server.port), "-n", "3", *words]
        env = os.environ | {"REDISCLI_AUTH": PASSWORD}
        return subprocess.run(command, env=env, check=True, capture_output=True, text=True).stdout

    def _file(self):
        return {"KNINJA_REMOTE": f"file://{self.data}"}

    def _redis(self, *options):
        need("redis-server")
        self.server = self.keep(servers.redis(self.folder, "--requirepass", PASSWORD, *options))
        return {"KNINJA_REMOTE": f"redis://:{ESCAPED}@127.0.0.1:{self.server.port}/3"}

    def _certify(self):
        request = (
            "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out crt"
        )
        names = ["-subj", "/CN=cache", "-addext", "subjectAltName=IP:127.0.0.1"]
        subprocess.run(
            [need("openssl"), *request.split(), *names],
            cwd=self.folder,
            check=True,
            capture_output=True,
        )

    def _rediss(self):
        need("redis-server")
        self._certify()
        files = ["--tls-cert-file", "crt", "--tls-key-file", "key", "--tls-auth-clients", "no"]
        rest = ["--port", "0", "--bind", servers.HOST, "--save", "", "--requirepass", PASSWORD]
        self.server = self.keep(
            servers.Server(
                self.folder, lambda port: ["redis-server", "--tls-port", str(port), *files, *rest]
            )
        )
        return {
            "KNINJA_REMOTE": f"rediss://:{ESCAPED}@127.0.0.1:{self.server.port}/3",
            "KNINJA_REMOTE_CA": self.folder / "crt",
        }

    def _nginx(self, ssl, more):
        nginx = shutil.which("nginx", path="/usr/sbin") or need("nginx")
        user = "user root;" if os.getuid() == 0 else ""

        def command(port):
            (self.folder / "conf").write_text(
                NGINX.format(port=port, ssl=ssl, more=more, user=user)
            )
            return [nginx, "-p", str(self.folder), "-c", "conf"]

        self.server = self.keep(servers.Server(self.folder, command))
        return f"127.0.0.1:{self.server.port}/kninja"

    def _http(self, more=""):
        digest = base64.b64encode(hashlib.sha1(PASSWORD.encode()).digest()).decode()
        (self.folder / "users").write_text(f"ci:{{SHA}}{digest}\n")
        place = self._nginx("", f"auth_basic cache; auth_basic_user_file users; {more}")
        return {"KNINJA_REMOTE": f"http://ci:{ESCAPED}@{place}"}

    def _https(self):
        self._certify()
        check = f'if ($http_authorization != "Bearer {PASSWORD}") {{ return 401; }}'
        place = self._nginx("ssl", f"ssl_certificate crt; ssl_certificate_key key; {check}")
        return {
            "KNINJA_REMOTE": f"https://{place}",
            "KNINJA_REMOTE_TOKEN": PASSWORD,
            "KNINJA_REMOTE_CA": self.folder / "crt",
        }

    def _s3(self):
        rclone = shutil.which(Path(__file__).parents[3] / "build/rclone/bin/rclone") or need(
            "rclone"
        )
        (self.data / "bucket").mkdir()
        options = [
            "--auth-key",
            f"builder,{PASSWORD}",
            "--config",
            "",
            "--cache-dir",
            "tmp",
            "--dir-cache-time",
            "0",
        ]
        self.server = self.keep(
            servers.Server(
                self.folder,
                lambda port: [
                    rclone,
                    "serve",
                    "s3",
                    "data",
                    "--addr",
                    f"127.0.0.1:{port}",
                    *options,
                ],
            )
        )
        return {
            "KNINJA_REMOTE": "s3://bucket/kninja",
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.server.port}",
            "AWS_ACCESS_KEY_ID": "builder",
            "AWS_SECRET_ACCESS_KEY": PASSWORD,
            # This server can stall for seconds on a busy machine.
            "KNINJA_REMOTE_TIMEOUT": "60",
        }


def check_values(project, count=3, base=100):
    library = project.load()
    assert [library[f"k{i}"]() for i in range(count)] == [base + i for i in range(count)]


def builds_with_one_warning(project, said, compiled=3, **options):
    run = project.kninja("build", **options)
    assert run.stderr.count("warning") == 1 and said in run.stderr, run.stderr
    assert f"{compiled} compiled" in run.stderr and "s3cr3t" not in run.stderr
    check_values(project)
