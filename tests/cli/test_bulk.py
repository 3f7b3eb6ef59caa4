"""Large imports, exports and acceptances: what they hold in memory, and what they do under a lock."""

import contextlib
import sqlite3
import unittest

import numpy
from harness import EMULATED, SANITIZED
from taught import Taught


class Bulk(Taught):
    def commits(self):
        """SQLite counts them in the file's header."""
        return int.from_bytes(self.db.read_bytes()[24:28], "big")

    def test_many_predictions_are_accepted_and_taken_back_in_turns(self):
        numpy.save(self.folder / "a.npy", numpy.ones((20_000, 2), "int8"))
        self.stipple("import", "npy", "a.npy", "--descriptor", "v")
        self.stipple("label", "add", "x", "a.npy:0")
        self.sql("INSERT INTO predictions SELECT id, 'default', 'x', iif(id % 10, 1, 0.5), 'x' FROM images")
        for words, report in (([], {"accepted": 17_999}), (["--undo"], {"undone": 17_999})):
            before = self.commits()
            self.assertEqual(self.json("accept", *words), [report])
            self.assertGreater(self.commits() - before, 1)
        self.assertEqual(self.labels(), [("a.npy:0", "x")])

    def test_an_array_is_checked_before_the_catalogue_is_locked(self):
        self.teach(views=2)
        with contextlib.closing(sqlite3.connect(self.db)) as reader:
            cursor = reader.execute("SELECT id FROM files")
            cursor.fetchone()
            for dtype in ("float32", "float16"):
                numpy.save(self.folder / "a.npy", numpy.array([[1, 2], [3, numpy.nan]], dtype))
                self.assertIn(
                    "[1, 1] is not a finite", self.fails("import", "npy", "a.npy", "--descriptor", "v")
                )

    @unittest.skipIf(SANITIZED or EMULATED, "sanitizers and emulators need much more memory")
    def test_a_board_is_not_held_in_memory(self):
        self.teach()
        self.sql("UPDATE thumbnails SET jpeg = CAST(jpeg || zeroblob(1500000) AS BLOB)")
        peak = self.peak_mib("export", "board", "pi.db")
        self.assertLess(peak, (self.folder / "pi.db").stat().st_size >> 20)
        self.stipple("--db", "pi.db", "check")
