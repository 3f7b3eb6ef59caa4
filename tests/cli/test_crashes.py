"""Kills, full disks, locks and Ctrl-C never cost a committed row or label."""

import contextlib
import os
import random
import resource
import shutil
import signal
import sqlite3
import subprocess
import time
import unittest

from harness import EMULATED, PROGRAM, Case

KILLS = int(os.environ.get("STIPPLE_KILLS", 12))
EVERYTHING = (
    "SELECT path, hash, state, vector, label FROM photos LEFT JOIN photo_labels USING (path) ORDER BY 1, 5"
)


class Crashes(Case):
    def setUp(self):
        super().setUp()
        first = self.photo("a/first/0.jpg")
        self.index("a", "--label-from", "folder")
        self.stipple("label", "add", "precious", first)
        self.before = self.sql(EVERYTHING)
        shutil.copy(self.db, self.folder / "before.db")
        for number in range(150):
            self.photo(f"a/{number % 4}/{number}.jpg", size=(96, 64))

        shutil.copy(self.db, self.folder / "whole.db")
        began = time.monotonic()
        self.index("--db", "whole.db")
        self.duration = time.monotonic() - began
        self.whole = self.sql(EVERYTHING, db=self.folder / "whole.db")

    def start_again(self):
        shutil.copy(self.folder / "before.db", self.db)

    def assert_sound_and_resumable(self):
        self.stipple("check")
        rows = self.sql(EVERYTHING)
        self.assertLessEqual(set(self.before), set(rows))
        self.assertLessEqual(set(rows), set(self.whole))
        kept = len({row[0] for row in rows})
        self.assertEqual(self.json("index")[0]["unchanged"], kept)
        self.assertEqual(self.sql(EVERYTHING), self.whole)

    def test_killed_at_seeded_moments(self):
        rng = random.Random(4)
        for _ in range(KILLS):
            self.start_again()
            with self.start("index") as process:
                time.sleep(rng.uniform(0, self.duration))
                process.kill()
            self.assert_sound_and_resumable()

    def test_a_disk_that_fills(self):
        sizes = [(self.folder / name).stat().st_size for name in ("before.db", "whole.db")]
        for share in (0, 0.3, 0.6, 0.9):
            self.start_again()
            limit = int(sizes[0] + share * (sizes[1] - sizes[0]))
            message = self.fails(
                "index", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
            )
            self.assertRegex(message, "stipple.db.*space")
            self.assert_sound_and_resumable()

    def test_a_real_disk_that_fills(self):
        if subprocess.run(["unshare", "-rm", "true"], capture_output=True).returncode:
            self.skipTest("this system lets no user mount a disk of their own")
        kilobytes = sum((self.folder / name).stat().st_size for name in ("before.db", "whole.db")) // 2048
        script = f"""mkdir small && mount -t tmpfs -o size={kilobytes}k none small &&
                     cp before.db small/a.db && ! "$0" --db small/a.db index && cp small/a.db stipple.db"""
        done = subprocess.run(
            ["unshare", "-rm", "sh", "-c", script, PROGRAM], cwd=self.folder, capture_output=True, text=True
        )
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertRegex(done.stderr, "a.db: .*is full")
        self.assert_sound_and_resumable()

    @unittest.skipIf(EMULATED, "QEMU catches signals from the start, so the wait for a handler ends early")
    def test_ctrl_c_stops_cleanly(self):
        """A lock holds the program back until the signal has been sent."""
        with contextlib.closing(sqlite3.connect(self.db, isolation_level=None)) as other:
            other.execute("BEGIN IMMEDIATE")
            process = self.start("index")
            while not self.catches(process, signal.SIGTERM):
                time.sleep(0.01)
            process.send_signal(signal.SIGINT)
        self.assertIn(b"stopped", process.communicate()[1])
        self.assertEqual(process.returncode, 1)
        self.assert_sound_and_resumable()

    def catches(self, process, number):
        self.assertIsNone(process.poll())
        with open(f"/proc/{process.pid}/status") as status:
            mask = next(line.split()[1] for line in status if line.startswith("SigCgt"))
        return int(mask, 16) >> (number - 1) & 1

    def test_it_waits_for_a_reader_or_a_writer(self):
        for opening in ("BEGIN", "BEGIN EXCLUSIVE"):
            self.start_again()
            with contextlib.closing(sqlite3.connect(self.db, isolation_level=None)) as other:
                other.execute(opening)
                other.execute("SELECT count(*) FROM photos").fetchall()
                process = self.start("index")
                time.sleep(0.3)
                self.assertIsNone(process.poll())
            process.communicate()
            self.assertEqual((process.returncode, self.sql(EVERYTHING)), (0, self.whole))

    def test_two_indexers_at_once(self):
        processes = [self.start("index") for _ in range(2)]
        for process in processes:
            self.assertEqual((process.communicate()[1], process.returncode), (b"", 0))
        self.assertEqual(self.sql(EVERYTHING), self.whole)

    def test_a_cut_write_that_a_reader_cannot_undo_names_who_can(self):
        with contextlib.closing(sqlite3.connect(self.db)) as writer:
            writer.executescript("PRAGMA cache_size = 1; BEGIN; CREATE TABLE x AS SELECT zeroblob(999999)")
            subprocess.run(
                "cp stipple.db cut.db; cp stipple.db-journal cut.db-journal", shell=True, cwd=self.folder
            )
        (self.folder / "cut.db").chmod(0o444)
        self.assertIn("cut short", self.fails("status", "--db", "cut.db", unprivileged=True))
        (self.folder / "cut.db").chmod(0o644)
        self.stipple("check", "--db", "cut.db")

    def test_a_read_only_catalogue_is_read_and_never_written(self):
        self.db.chmod(0o444)
        self.folder.chmod(0o555)
        self.addCleanup(self.folder.chmod, 0o700)
        self.stipple("check", unprivileged=True)
        self.assertIn("read-only", self.fails("index", unprivileged=True))
