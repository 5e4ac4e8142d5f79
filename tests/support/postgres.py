"""A PostgreSQL server of the tests' own, on a free loopback port."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from itertools import count
from pathlib import Path

import psycopg
import pytest

PASSWORD = "made-up-" + secrets.token_hex(8)


def find_programs():
    """The folder that holds `initdb` and `pg_ctl`, which Debian keeps off the PATH."""
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
    )
    return found and Path(found).resolve().parent


def require_postgres():
    if not find_programs():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("PostgreSQL is not installed")


class Postgres:
    """Running inside a `with` block. Its collation, like most, is not the order of bytes."""

    def __init__(self, *settings):
        self._settings = "".join(f" -c {each}" for each in settings)

    def __enter__(self):
        self._folder = Path(tempfile.mkdtemp(prefix="gatepost-postgres-"))
        self._user = "nobody" if os.geteuid() == 0 else None
        self._journals = count()
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"postgresql://gatepost:{PASSWORD}@127.0.0.1:{self.port}/postgres"
        (self._folder / "password").write_text(PASSWORD)
        if self._user:
            for path in (self._folder, self._folder / "password"):
                shutil.chown(path, self._user)
        self._call(
            *("initdb", "--no-sync", "--username=gatepost", "--pwfile=password"),
            *("--auth=scram-sha-256", "--encoding=UTF8", "--locale=C"),
            *("--locale-provider=icu", "--icu-locale=en-US"),
        )
        self.start()
        return self

    def __exit__(self, *_):
        if (self._folder / "data/postmaster.pid").exists():
            self.stop()
        shutil.rmtree(self._folder)

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -k ''{self._settings}"
        self._call("pg_ctl", "start", "--log=log", "--options", options)

    def stop(self, mode="immediate"):
        """`immediate` is a crash; `fast` is an orderly shutdown."""
        self._call("pg_ctl", "stop", "--mode", mode)

    def restart(self, mode="immediate"):
        self.stop(mode)
        self.start()

    def new_journal(self):
        """The URL of an empty schema."""
        schema = f"journal_{next(self._journals)}"
        sql(self.url, f"CREATE SCHEMA {schema}")
        return f"{self.url}?options=-csearch_path%3D{schema}"

    def _call(self, program, *arguments):
        done = subprocess.run(
            [find_programs() / program, "--pgdata=data", *arguments],
            cwd=self._folder,
            user=self._user,
            env={"PATH": os.environ["PATH"]},
            capture_output=True,
            text=True,
            timeout=90,
        )
        assert done.returncode == 0, done.stdout + done.stderr


def sql(url, query, *parameters):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(query.replace("?", "%s"), parameters or None)
        return cursor.fetchall() if cursor.description else []
