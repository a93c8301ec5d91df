"""Real databases and a real browser."""

import html
import importlib.util
import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import warnings
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

AS_ROOT = hasattr(os, "geteuid") and os.geteuid() == 0
SPARK_TYPES = {
    "TEXT": "STRING", "DOUBLE PRECISION": "DOUBLE", "TIMESTAMP": "TIMESTAMP_NTZ",
    "TIMESTAMPTZ": "TIMESTAMP_LTZ", "INTERVAL": "INTERVAL SECOND",
}  # fmt: skip


def absent(program, package):
    lacking(f"{program} is not installed (Debian's package: {package}), so its tests cannot run.")


def lacking(message):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(message)


class Database:
    """The same few operations on either database's connection."""

    def __init__(self, dialect, connection):
        self.dialect, self.connection = dialect, connection
        self.error = sys.modules["duckdb" if dialect == "duckdb" else "psycopg"].Error
        connection.execute("SET TIME ZONE 'Asia/Kolkata'")  # Results must not depend on it.

    def load(self, table, frame, types):
        """Create `table` (as SQL spells it). Cells travel as text."""
        names = ['"' + name.replace('"', '""') + '"' for name in frame.columns]
        self.connection.execute(f"DROP TABLE IF EXISTS {table}")
        self.connection.execute(
            f"CREATE TABLE {table} ({', '.join(map(' '.join, zip(names, types)))})"
        )
        cells = [self._texts(frame[name], kind) for name, kind in zip(frame.columns, types)]
        if self.dialect == "duckdb":
            unnested = ", ".join(["UNNEST(CAST(? AS TEXT[]))"] * len(cells))
            self.connection.execute(f"INSERT INTO {table} SELECT {unnested}", cells)
            return
        with self.connection.cursor().copy(f"COPY {table} FROM STDIN") as copy:
            for row in zip(*cells):
                copy.write_row(row)

    def rows(self, query):
        cursor = self.connection.execute(query)
        names = [column[0] for column in cursor.description]
        return pd.DataFrame(cursor.fetchall(), columns=names, dtype=object)

    def run_script(self, path):
        if self.dialect == "duckdb":
            self.connection.execute(path.read_text("utf-8"))
            return
        info = self.connection.info
        command = ["psql", "--no-psqlrc", "-v", "ON_ERROR_STOP=1", "-f", path]
        command += ["-h", "127.0.0.1", "-p", str(info.port), "-U", info.user, info.dbname]
        environment = {**os.environ, "PGPASSWORD": info.password}
        subprocess.run(command, env=environment, check=True, stdout=subprocess.DEVNULL)

    @contextmanager
    def setting(self, name, value):
        """Change one of the session's settings for a while."""
        [[old]] = self.connection.execute(f"SELECT CURRENT_SETTING('{name}')").fetchall()
        self.connection.execute(f"SET {name} = '{value}'")
        try:
            yield
        finally:
            self.connection.execute(f"SET {name} = '{old}'")

    @staticmethod
    def _texts(cells, kind):
        floats = kind == "DOUBLE PRECISION"  # There NaN and NULL differ.
        return [
            None if pd.isna(cell) and not (floats and isinstance(cell, float)) else str(cell)
            for cell in cells.tolist()
        ]


class Spark:
    dialect = "spark"

    def __init__(self, session, folder):
        from pyspark.errors import PySparkException

        self.session, self.folder, self.error = session, folder, PySparkException

    def load(self, table, frame, types):
        """As `Database.load`, with PostgreSQL's names of types."""
        cells = [Database._texts(frame[name], kind) for name, kind in zip(frame.columns, types)]
        path = self.folder / f"{secrets.token_hex(4)}.parquet"
        parquet.write_table(
            pa.table({f"c{i}": pa.array(c, "string") for i, c in enumerate(cells)}), path
        )
        columns = (
            f"CAST(c{i} AS {SPARK_TYPES.get(kind, kind)}) AS `{name.replace('`', '``')}`"
            for i, (name, kind) in enumerate(zip(frame.columns, types))
        )
        rows = f"SELECT {', '.join(columns)} FROM parquet.`{path}`"
        self.session.sql(f"CREATE OR REPLACE TEMPORARY VIEW {table} AS {rows}")

    def rows(self, query):
        found = self.session.sql(query)
        return pd.DataFrame(list(map(tuple, found.collect())), columns=found.columns, dtype=object)

    def run_script(self, path):
        for statement in path.read_text("utf-8").split(";\n")[:-1]:
            self.session.sql(statement)

    @contextmanager
    def setting(self, name, value):
        self.session.conf.set(name, value)
        try:
            yield
        finally:
            self.session.conf.unset(name)


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    if not importlib.util.find_spec("pyspark"):
        lacking("pyspark is not installed (pip install pyspark), so Spark's tests cannot run.")
    if not (os.environ.get("JAVA_HOME") or shutil.which("java")):
        absent("Java", "default-jre-headless")
    from pyspark.sql import SparkSession

    folder = tmp_path_factory.mktemp("spark")
    settings = {
        "spark.master": "local[1]",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "OFF",
        "spark.local.dir": str(folder),
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
        "spark.sql.shuffle.partitions": "1",
        "spark.sql.session.timeZone": "America/St_Johns",  # Results must not depend on it.
        # Each query runs once on a few rows, so Java's thorough compiler would not pay.
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
    }
    with pytest.MonkeyPatch.context() as patch, warnings.catch_warnings():
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")
        session = SparkSession.builder.config(map=settings).getOrCreate()
    with session:
        yield Spark(session, folder)


@pytest.fixture(scope="session")
def duckdb():
    import duckdb

    offline = {"autoinstall_known_extensions": False, "threads": 1}
    with duckdb.connect(config=offline) as connection:
        yield Database("duckdb", connection)


@pytest.fixture(scope="session")
def postgres():
    import psycopg

    found = [*Path("/usr/lib/postgresql").glob("*/bin/initdb"), shutil.which("initdb")]
    if found[0] is None:
        absent("PostgreSQL", "postgresql")
    password = secrets.token_hex()
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]

    # The server refuses to run as root, and no other user can enter pytest's own folders.
    with tempfile.TemporaryDirectory() as folder:
        if AS_ROOT:
            shutil.chown(folder, "nobody")

        def run(program, *arguments):
            command = [Path(found[0]).with_name(program), "-D", "data", *arguments]
            user = "nobody" if AS_ROOT else None
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        Path(folder, "password").write_text(password)
        run("initdb", "-U", "lfe", "-A", "scram-sha-256", "--pwfile=password", "--no-sync",
            "--encoding=UTF8", "--locale=C")  # fmt: skip
        settings = f"-h 127.0.0.1 -p {port} -c unix_socket_directories= -c fsync=off -c jit=off"
        run("pg_ctl", "start", "--wait", "-l", "log", "-o", settings)
        try:
            with psycopg.connect(
                hostaddr="127.0.0.1", port=port, user="lfe", password=password,
                dbname="postgres", autocommit=True, prepare_threshold=None,
            ) as connection:  # fmt: skip
                yield Database("postgres", connection)
        finally:
            run("pg_ctl", "stop", "--mode=immediate")


@pytest.fixture(params=["duckdb", "postgres"])
def database(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def chromium(tmp_path):
    """Opens a page in headless Chromium with these options, and returns what that prints."""
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        absent("Chromium", "chromium")

    def run(page, *options):
        path = tmp_path / "probe.html"
        path.write_text(page, "utf-8")
        command = [
            program, "--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
            "--disable-background-networking", "--disable-component-update", "--disable-sync",
            "--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={tmp_path / 'profile'}",
            *["--no-sandbox"] * AS_ROOT, *options, path.as_uri(),
        ]  # fmt: skip
        return subprocess.run(command, capture_output=True, check=True, timeout=300).stdout.decode()

    return run


@pytest.fixture
def browser(chromium):
    """Returns what the script `probe` makes of a page."""

    def run(page, probe, *options):
        script = f"onload = () => document.body.replaceChildren(JSON.stringify({probe}))"
        page = f"<!doctype html><meta charset=utf-8><script>{script}</script>{page}"
        dom = chromium(page, *options, "--dump-dom")
        return json.loads(html.unescape(dom.partition("<body>")[2].partition("</body>")[0]))

    return run
