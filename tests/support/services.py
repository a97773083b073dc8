"""Starts real services on loopback, with everything that calls out switched off."""

import base64
import getpass
import hashlib
import json
import os
import pwd
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest

from tests.support import free_port

PASSWORD = "long-enough-1"


def program(name):
    # Debian keeps PostgreSQL's server programs off the PATH.
    path = shutil.which(name) or max(
        Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), default=None
    )
    if not path:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not on the PATH")
    return path


def wait_until(ready, what):
    for _ in range(600):
        try:
            if ready():
                return
        except httpx.TransportError:
            pass
        time.sleep(0.1)
    pytest.fail(f"{what} did not come up")


@contextmanager
def running(command, url, folder, **options):
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(command, stdout=log, stderr=log, cwd=folder, **options)
    try:
        wait_until(lambda: httpx.get(url).status_code < 500, command[0])
        yield
    finally:
        process.kill()
        process.wait()


@contextmanager
def prometheus(folder):
    """It watches itself as the job `prometheus`, and a closed port as the job `billing`."""
    address = f"127.0.0.1:{free_port()}"
    jobs = {"prometheus": address, "billing": f"127.0.0.1:{free_port()}"}
    (folder / "prometheus.yml").write_text(
        "global: {scrape_interval: 1s}\nscrape_configs:\n"
        + "".join(
            f"- {{job_name: {job}, static_configs: [{{targets: ['{target}']}}]}}\n"
            for job, target in jobs.items()
        )
    )
    url = f"http://{address}"
    with running([program("prometheus"), "--web.listen-address", address], url, folder):

        def scraped():
            reply = httpx.get(f"{url}/api/v1/query?query=up")
            return reply.is_success and len(reply.json()["data"]["result"]) == 2

        wait_until(scraped, "Prometheus's first scrape")
        yield url


@contextmanager
def alertmanager(folder, webhook):
    """It sends each new alert to `webhook` at once."""
    address = f"127.0.0.1:{free_port()}"
    config = {
        "route": {"receiver": "relay", "group_wait": "0s"},
        "receivers": [{"name": "relay", "webhook_configs": [{"url": webhook}]}],
    }
    (folder / "alertmanager.yml").write_text(json.dumps(config))
    command = [
        *(program("prometheus-alertmanager"), f"--web.listen-address={address}"),
        *("--cluster.listen-address=", "--config.file=alertmanager.yml", "--storage.path=data"),
    ]
    with running(command, f"http://{address}/-/ready", folder):
        yield f"http://{address}"


@contextmanager
def ntfy(folder):
    """Yields its address and a token. Without the token, only the topic `open` can be used."""
    address, token = f"127.0.0.1:{free_port()}", "tk_" + "a" * 29
    hashed = subprocess.check_output(
        [program("ntfy"), "user", "hash"], input=f"{PASSWORD}\n" * 2, text=True
    )
    config = {
        "listen-http": address,
        "auth-file": "users.db",
        "auth-default-access": "deny-all",
        "auth-users": [f"ada:{hashed.strip()}:admin"],
        "auth-tokens": [f"ada:{token}"],
        "auth-access": ["*:open:rw"],
    }
    (folder / "ntfy.yml").write_text(json.dumps(config))
    command = [program("ntfy"), "serve", "--config", "ntfy.yml"]
    with running(command, f"http://{address}/v1/health", folder):
        yield f"http://{address}", token


@contextmanager
def meilisearch(folder, key):
    address = f"127.0.0.1:{free_port()}"
    command = [
        program("meilisearch"),
        "--http-addr",
        address,
        "--no-analytics",
        "--master-key",
        key,
    ]
    with running(command, f"http://{address}/health", folder):
        yield f"http://{address}"


@contextmanager
def jupyter(folder, token):
    port = free_port()
    (folder / "files").mkdir()
    command = [
        *(sys.executable, "-m", "jupyter_server", "--ip=127.0.0.1", f"--port={port}"),
        *("--no-browser", "--allow-root", "--ServerApp.terminals_enabled=False"),
        *(f"--ServerApp.root_dir={folder / 'files'}", f"--IdentityProvider.token={token}"),
    ]
    url = f"http://127.0.0.1:{port}"
    with running(command, f"{url}/api", folder, env={**os.environ, "HOME": str(folder)}):
        yield url


_QBITTORRENT_CONF = r"""
[LegalNotice]
Accepted=true
[BitTorrent]
Session\DHTEnabled=false
Session\PeXEnabled=false
Session\LSDEnabled=false
Session\InterfaceAddress=127.0.0.1
Session\Port={peers}
[Network]
PortForwardingEnabled=false
[Preferences]
Advanced\updateCheck=false
Connection\ResolvePeerCountries=false
Connection\UPnP=false
WebUI\UseUPnP=false
WebUI\Address=127.0.0.1
WebUI\Port={port}
WebUI\SessionTimeout={seconds}
WebUI\Username=ada
WebUI\Password_PBKDF2="@ByteArray({digest})"
"""


@contextmanager
def qbittorrent(folder, session_seconds):
    """Yields its address. Its user is `ada`."""
    port, salt = free_port(), os.urandom(16)
    key = hashlib.pbkdf2_hmac("sha512", PASSWORD.encode(), salt, 100_000)
    digest = ":".join(base64.b64encode(part).decode() for part in (salt, key))
    file = folder / "qBittorrent" / "config" / "qBittorrent.conf"
    file.parent.mkdir(parents=True)
    values = {"port": port, "peers": free_port(), "seconds": session_seconds, "digest": digest}
    file.write_text(_QBITTORRENT_CONF.format(**values))
    command, url = [program("qbittorrent-nox"), f"--profile={folder}"], f"http://127.0.0.1:{port}"
    with running(command, url, folder, env={"HOME": str(folder)}):
        yield url


@contextmanager
def radicale(folder):
    """A CalDAV server with the user `ada`."""
    address = f"127.0.0.1:{free_port()}"
    (folder / "users").write_text(f"ada:{PASSWORD}\n")
    command = [
        *(sys.executable, "-m", "radicale", "--config=", f"--server-hosts={address}"),
        *("--auth-type=htpasswd", "--auth-htpasswd-encryption=plain", "--auth-delay=0"),
        f"--auth-htpasswd-filename={folder / 'users'}",
        f"--storage-filesystem-folder={folder / 'collections'}",
    ]
    with running(command, f"http://{address}/", folder):
        yield f"http://{address}"


@contextmanager
def oidc_provider(folder, client, people):
    """The npm package. `people` has each person's claims, by where the provider gives them."""
    if not os.environ.get("CLIENTS"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            "CLIENTS is not set; .ci/run installs them"
        )
    # Node looks for a package beside the script that imports it.
    (folder / "node_modules").symlink_to(Path(os.environ["CLIENTS"], "node_modules"))
    script = shutil.copy(Path(__file__).with_name("oidc_provider.mjs"), folder)
    url = f"http://127.0.0.1:{free_port()}"
    command = [
        program("node"),
        script,
        json.dumps({"url": url, "client": client, "people": people}),
    ]
    with running(command, f"{url}/.well-known/openid-configuration", folder):
        yield url


def _unprivileged(folder):
    """PostgreSQL and Gitea refuse to run as root."""
    user, options = getpass.getuser(), {}
    if os.geteuid() == 0:
        user, nobody = "nobody", pwd.getpwnam("nobody")
        options = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
    shutil.chown(folder, user)
    env = {"HOME": str(folder), "PATH": "/usr/bin:/bin", "USER": user}
    return user, {**options, "env": env}


@contextmanager
def _listening(command, ready, stop=signal.SIGKILL, **options):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen(command, **quiet, **options)
    try:
        wait_until(lambda: subprocess.call(ready, **quiet) == 0, command[0])
        yield
    finally:
        process.send_signal(stop)
        process.wait()


@contextmanager
def postgres():
    """Yields its address, without the name of a database."""
    port = str(free_port())
    with tempfile.TemporaryDirectory() as folder:
        options = {**_unprivileged(folder)[1], "cwd": folder}
        init = [program("initdb"), "-D", "data", "-U", "relay", "-A", "trust", "-E", "UTF8", "-N"]
        subprocess.check_output(init, **options)
        command = [program("postgres"), "-D", "data", "-h", "127.0.0.1", "-p", port, "-k", "", "-F"]
        ready = [program("pg_isready"), "-h", "127.0.0.1", "-p", port]
        with _listening(command, ready, signal.SIGQUIT, **options):
            yield f"postgresql://relay@127.0.0.1:{port}"


@contextmanager
def redis():
    port = str(free_port())
    command = [program("redis-server"), "--bind", "127.0.0.1", "--port", port, "--save", ""]
    with _listening(command, [program("redis-cli"), "-p", port, "ping"]):
        yield f"redis://127.0.0.1:{port}"


_GITEA_INI = """
RUN_USER = {user}
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
[oauth2]
ACCESS_TOKEN_EXPIRATION_TIME = 5
INVALIDATE_REFRESH_TOKENS = true
[mirror]
ENABLED = false
[actions]
ENABLED = false
"""


@contextmanager
def gitea():
    """Yields its address and a token of the user `ada`."""
    original, port = program("gitea"), free_port()
    with tempfile.TemporaryDirectory() as name:
        folder, (user, options) = Path(name), _unprivileged(name)
        # Another user may not reach where it is installed.
        binary = shutil.copy(original, folder)
        (folder / "app.ini").write_text(_GITEA_INI.format(user=user, folder=folder, port=port))
        shutil.chown(folder / "app.ini", user)
        base = [binary, "--config", folder / "app.ini"]

        def run(line):
            return subprocess.check_output([*base, *line.split()], cwd=folder, text=True, **options)

        run("migrate")
        for person in ("ada", "bo"):
            account = f"--username {person} --password {PASSWORD} --email {person}@example.com"
            run(f"admin user create {account} --must-change-password=false")
        token = run("admin user generate-access-token -u ada -t test --scopes all --raw").split()[
            -1
        ]
        url = f"http://127.0.0.1:{port}"
        with running([*base, "web"], f"{url}/api/healthz", folder, **options):
            yield url, token
