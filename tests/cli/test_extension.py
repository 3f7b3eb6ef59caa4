"""The loadable SQLite extension, in other programs."""

import contextlib
import os
import sqlite3
import subprocess
import unittest
from pathlib import Path

import harness
import numpy as np
import vectors
from sql_functions import BLOB, NEAREST, PACKED, QUERY, Functions

EXTENSION = str(harness.BUILD / "stipple_sqlite")


@unittest.skipIf(harness.SANITIZED, "a sanitized extension needs a sanitized host")
@unittest.skipIf(harness.EMULATED, "the PC's Python cannot load ARM code")
class ThroughTheExtension(Functions, harness.Case):
    def connect(self, name=None):
        connection = sqlite3.connect(name or self.db, isolation_level=None, uri=True, timeout=60)
        connection.enable_load_extension(True)
        connection.load_extension(EXTENSION)
        connection.create_function("readfile", 1, lambda path: Path(path).read_bytes())
        return contextlib.closing(connection)

    def rows(self, *statements, name=None):
        with self.connect(name) as connection:
            return [row for statement in statements for row in connection.execute(statement)]

    def error(self, *statements, name=None):
        with self.assertRaises((sqlite3.OperationalError, sqlite3.IntegrityError)) as raised:
            self.rows(*statements, name=name)
        return str(raised.exception)

    def test_sees_what_other_programs_write(self):
        self.fill(PACKED)
        rng = np.random.default_rng(1)
        edits = [
            "UPDATE vectors SET vector = :near WHERE image_id = :id",
            "REPLACE INTO vectors SELECT kind_id, image_id, :near FROM vectors WHERE image_id = :id",
            "UPDATE OR REPLACE vectors SET image_id = :id WHERE image_id = :best",
            "UPDATE files SET image_id = :id WHERE image_id = :best",
            "UPDATE vectors SET vector = x'00' WHERE image_id = :best",
            "DELETE FROM descriptors WHERE image_id = :best",
            "DELETE FROM images WHERE id = :best",
            "DELETE FROM photos WHERE image_id = :best",
            "INSERT INTO files (path, folder_id, image_id, state)"
            " SELECT 'back-' || :id || '-' || id, 1, id, 'offline'"
            " FROM images WHERE id NOT IN (SELECT image_id FROM files)",
        ]
        with self.connect() as reader, contextlib.closing(
            sqlite3.connect(self.db, isolation_level=None)
        ) as stock:
            for step, edit in enumerate(edits):
                best = reader.execute(f"{NEAREST}, 1)").fetchone()[0]
                near = np.frombuffer(QUERY, "i1") // 10 * 9 + vectors.fading(step, 1) // 10
                stock.execute(
                    edit, {"id": int(rng.integers(2, PACKED)), "best": best, "near": near.tobytes()}
                )
                expected = self.ranking("length(vector) = 256")[:20]
                for _ in range(2):
                    self.assertEqual(reader.execute(f"{NEAREST}, 20)").fetchall(), expected, edit)
                self.pack()

    def test_answers_while_an_index_runs(self):
        self.fill(300)
        for number in range(300):
            self.photo(f"more/{number}.jpg", size=(48, 48))
        count = f"SELECT count(*), (SELECT count(*) FROM photos) FROM stipple_nearest({BLOB})"
        with self.connect() as reader, self.start("index", "more") as indexer:
            while indexer.poll() is None:
                self.assertEqual(*reader.execute(count).fetchone())
            self.assertEqual((indexer.returncode, *reader.execute(count).fetchone()), (0, 601, 601))

    def test_a_bound_list_of_one_applies_before_k(self):
        self.fill(100)
        far = self.ranking()[-1]
        with self.connect() as connection:
            query = "SELECT * FROM stipple_nearest(?, ?) WHERE image_id IN (?)"
            self.assertEqual(connection.execute(query, (QUERY, "3", far[0])).fetchall(), [far])

    def test_describes_without_a_catalogue(self):
        image = f"stipple_describe(readfile('{self.photo('a.jpg')}'))"
        self.assertEqual(self.rows(f"SELECT stipple_distance({image}, {image})", name=":memory:"), [(0,)])
        self.assertIn("not a catalogue", self.error(f"{NEAREST})", name=":memory:"))

    def test_runs_in_the_shell_on_a_read_only_catalogue(self):
        self.fill(100)
        before = self.db.read_bytes()
        query = (
            "SELECT path, distance FROM stipple_nearest(stipple_describe(readfile('photos/a.jpg')))"
            " JOIN photos USING (image_id) ORDER BY distance LIMIT 1"
        )
        words = ["sqlite3", "-init", os.devnull, "-readonly", self.db, *[f".load {EXTENSION}", query] * 2]
        shell = subprocess.run(words, cwd=self.folder, capture_output=True, text=True)
        self.assertEqual((shell.stdout, shell.stderr), (f"{self.folder}/photos/a.jpg|0.0\n" * 2, ""))
        self.assertEqual(self.db.read_bytes(), before)

    def test_the_shell_waits_for_a_writer(self):
        self.fill(1)
        words = ["sqlite3", "-init", os.devnull, self.db, f".load {EXTENSION}", "SELECT count(*) FROM photos"]
        with self.connect() as writer:
            self.assertEqual(writer.execute("PRAGMA busy_timeout").fetchone(), (60000,))
            writer.execute("BEGIN EXCLUSIVE")
            with subprocess.Popen(words, stdout=subprocess.PIPE) as shell:
                self.assertRaises(subprocess.TimeoutExpired, shell.wait, 0.3)
                writer.execute("COMMIT")
                self.assertEqual(shell.communicate()[0], b"2\n")

    def test_links_no_sqlite_and_exports_one_name(self):
        needed = subprocess.check_output(["readelf", "--dynamic", f"{EXTENSION}.so"], text=True)
        self.assertNotIn("libsqlite3", needed)
        names = subprocess.check_output(["nm", "--dynamic", "--defined-only", f"{EXTENSION}.so"], text=True)
        self.assertEqual(names.split()[2::3], ["sqlite3_stipplesqlite_init"])
