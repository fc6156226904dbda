"""A throwaway PostgreSQL cluster on loopback, from Debian's binaries.

Import both fixtures into a conftest.py, and ask for `postgres_url`.
"""

import itertools
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.support.servers import free_port, lacking, wait_until

PASSWORD = "s3cret-of-the-tests"


class Cluster:
    """One server, which a test may stop and start again."""

    def __init__(self, programs, folder):
        self._programs, self._data = programs, folder / "data"
        self._port, self._numbers = free_port(), itertools.count()
        # PostgreSQL refuses to run as root.
        self._options = {"cwd": folder, "stdout": subprocess.DEVNULL}
        if os.geteuid() == 0:
            shutil.chown(folder, "postgres")
            self._options["user"] = "postgres"
        (folder / "password").write_text(PASSWORD)
        settings = ["--username=tests", "--pwfile=password", "--auth=password", "--no-sync"]
        locale = ["--encoding=UTF8", "--no-locale"]
        initdb = [programs / "initdb", *settings, *locale, self._data]
        subprocess.run(initdb, check=True, **self._options)

    def start(self):
        address = ["-h", "127.0.0.1", "-p", str(self._port), "-k", ""]
        self._process = subprocess.Popen(
            [self._programs / "postgres", "-D", self._data, *address, "-c", "fsync=off"],
            stderr=subprocess.DEVNULL,
            **self._options,
        )
        wait_until(lambda: self._process.poll() is not None or self._execute("SELECT 1"), 60)
        assert self._process.poll() is None, "PostgreSQL did not start"

    def stop(self):
        self._process.send_signal(signal.SIGINT)
        self._process.wait()

    def new_database(self):
        """A URL, with `PASSWORD` in it, at which there are no tables."""
        # A user with a schema of its own is as separate as a database, and far cheaper.
        name = f"test{next(self._numbers)}"
        assert self._execute(f"CREATE USER {name} PASSWORD '{PASSWORD}'")
        assert self._execute(f"CREATE SCHEMA AUTHORIZATION {name}")
        return self._url(name)

    def _url(self, user):
        return f"postgresql://{user}:{PASSWORD}@127.0.0.1:{self._port}/postgres"

    def _execute(self, statement):
        import psycopg

        try:
            with psycopg.connect(self._url("tests"), autocommit=True) as connection:
                connection.execute(statement)
        except psycopg.OperationalError:
            return False
        return True


@pytest.fixture(scope="session")
def postgres_cluster():
    """The running `Cluster`."""
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    if not found:
        lacking("PostgreSQL; install it with `apt-get install postgresql`")
    with tempfile.TemporaryDirectory() as folder:
        cluster = Cluster(found[-1].parent, Path(folder))
        cluster.start()
        try:
            yield cluster
        finally:
            cluster.stop()


@pytest.fixture
def postgres_url(postgres_cluster):
    """The URL of a database that only this test uses."""
    return postgres_cluster.new_database()
