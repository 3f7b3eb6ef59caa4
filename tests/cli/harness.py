"""Drives the built program as a user would, in a scratch folder."""

import contextlib
import json
import os
import sqlite3
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import pictures

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("STIPPLE_BUILD", SOURCE / "build"))
PROGRAM = os.environ.get("STIPPLE_PROGRAM", str(BUILD / "stipple"))
SANITIZED = bool(os.environ.get("STIPPLE_SANITIZE"))
EMULATED = os.environ.get("STIPPLE_EMULATED")  # the architecture, where PROGRAM runs under QEMU

# Sanitizers exit with 1 by default, which would pass for an expected failure.
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "STIPPLE_DB"} | {
    name: f"exitcode=86:{os.environ.get(name, '')}"
    for name in ("ASAN_OPTIONS", "UBSAN_OPTIONS", "TSAN_OPTIONS")
}


class Case(unittest.TestCase):
    """Each test has an empty working folder, `self.folder`, whose catalogue is `self.db`."""

    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name).resolve()
        self.db = self.folder / "stipple.db"

    def start(self, *words, unprivileged=False, **options):
        """The running program, for tests that interrupt it or talk to it."""
        # Root reads and writes anything, unless it gives up those powers.
        drop = (
            ["setpriv", "--bounding-set=-all", "--inh-caps=-all"]
            if unprivileged and os.geteuid() == 0
            else []
        )
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        settings = {"cwd": self.folder, "env": ENVIRONMENT} | pipes | options
        return subprocess.Popen([*drop, PROGRAM, *map(str, words)], **settings)

    def stipple(self, *words, status=0, stdin=b"", **options):
        """Runs the program and checks its exit status. The result's stdout and stderr are bytes."""
        with self.start(*words, **options) as process:
            stdout, stderr = process.communicate(stdin)
        self.assertEqual(process.returncode, status, f"{words}: {stderr!r}")
        return subprocess.CompletedProcess(words, status, stdout, stderr)

    def json(self, *words, **options):
        """The lines that a command prints with --json."""
        return [json.loads(line) for line in self.stipple("--json", *words, **options).stdout.splitlines()]

    def fails(self, *words, status=1, **options):
        """The message of a command that must fail."""
        return self.stipple(*words, status=status, **options).stderr.decode(errors="replace")

    def peak_mib(self, *words, **options):
        """A child starts with its parent's peak, so the program is given a small parent."""
        parent = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True);"
        parent += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
        command = [sys.executable, "-c", parent, PROGRAM, *map(str, words)]
        settings = {"cwd": self.folder, "env": ENVIRONMENT, "capture_output": True, "check": True}
        return int(subprocess.run(command, **settings, **options).stdout.split()[-1]) // 1024

    def index(self, *words, **options):
        """The counts that `index` reports, without the zeros."""
        return {name: count for name, count in self.json("index", *words, **options)[0].items() if count}

    def sql(self, query, *values, db=None):
        """The rows of a statement, in a stock SQLite without the extension."""
        with contextlib.closing(sqlite3.connect(db or self.db, timeout=60)) as connection, connection:
            return connection.execute(query, values).fetchall()

    def labels(self):
        """Sorted (path from the working folder, label) pairs."""
        rows = self.sql("SELECT DISTINCT path, label FROM photo_labels ORDER BY 1, 2")
        return [(path.removeprefix(f"{self.folder}/"), label) for path, label in rows]

    def save(self, name, image, **options):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        image.save(path, **options)
        return path

    def photo(self, name, seed=None, size=(192, 144), **options):
        """Writes a picture, by default one that no other name gives."""
        return self.save(name, pictures.scene(name if seed is None else seed, size), **options)

    def things(self, folder, kinds, views):
        """Writes `views` pictures of each kind of object, as FOLDER/KIND/VIEW.jpg."""
        return [
            self.save(f"{folder}/{kind}/{view}.jpg", pictures.thing(kind, view), quality=90)
            for kind in kinds
            for view in range(views)
        ]
