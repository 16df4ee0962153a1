"""A Postgres server of our own on loopback, from the installed binaries."""

import itertools
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import psycopg

from tests.running import free_port


def find_binaries():
    if initdb := shutil.which("initdb"):
        return Path(initdb).resolve().parent
    # Debian keeps the server's programs off the PATH.
    found = max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    return found and found.parent


class Postgres:
    def __init__(self, within=()):
        """`within` is a command that the server's own is appended to."""
        self._within = within
        self.home, self.port = Path(tempfile.mkdtemp()), free_port()
        self._user = "nobody" if os.geteuid() == 0 else None  # Postgres refuses to run as root.
        self._numbers = itertools.count()

    def __enter__(self):
        if self._user:
            shutil.chown(self.home, self._user)
        self._run("initdb", "-U", "theta", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        self.start()
        return self

    def __exit__(self, *_):
        if (self.home / "data/postmaster.pid").exists():
            self.stop()
        shutil.rmtree(self.home)

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -k {self.home} -N 300"
        self._run(
            "pg_ctl", "-w", "-l", self.home / "log", "-o", options, "start", within=self._within
        )

    def stop(self):
        self._run("pg_ctl", "-w", "-m", "immediate", "stop")

    def url(self, name="postgres"):
        return f"postgresql://theta@127.0.0.1:{self.port}/{name}"

    def new_database(self):
        name = f"theta_{next(self._numbers)}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def _run(self, program, *arguments, within=()):
        command = [*within, find_binaries() / program, "-D", self.home / "data", *arguments]
        quiet = subprocess.DEVNULL
        subprocess.run(command, check=True, user=self._user, cwd=self.home, stdout=quiet)
