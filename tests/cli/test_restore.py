"""Backups, and putting one catalogue in the place of another, among killed writers and running ones."""

import contextlib
import itertools
import lzma
import os
import random
import shutil
import signal
import sqlite3
import subprocess
import sys
import threading
import time

from harness import SOURCE, Case

WRITER = """
import os, sqlite3, sys
connection = sqlite3.connect(sys.argv[1], isolation_level=None)
connection.executescript(sys.argv[2])
os.kill(os.getpid(), 9)
"""
GROW = "CREATE TABLE junk AS SELECT randomblob(500000);"
SCRIBBLE = "UPDATE thumbnails SET jpeg = zeroblob(length(jpeg)); UPDATE files SET bytes = 1;"
SPILL = "PRAGMA cache_size = 1; BEGIN;"
KILLS = {
    "-journal": f"{SPILL} {SCRIBBLE} {GROW}",
    "-wal": f"PRAGMA journal_mode = WAL; {SCRIBBLE} {GROW}",
}


class Library(Case):
    """`old.db` is a backup from before the label `new`, and before the last photos."""

    def setUp(self):
        super().setUp()
        self.things("p", ["cup", "key"], 3)
        self.index("p", "--label-from", "folder")
        self.stipple("backup", "old.db")
        self.old = self.contents("old.db")
        self.things("p", ["pen"], 8)
        self.index("p")
        self.stipple("label", "add", "new", "p/cup")
        self.new = self.contents("stipple.db")

    def contents(self, name):
        db = self.folder / name
        self.assertEqual(self.sql("PRAGMA integrity_check", db=db), [("ok",)])
        tables = ("photo_labels", "files", "thumbnails")
        return [sorted(self.sql(f"SELECT * FROM {table}", db=db), key=repr) for table in tables]

    def kill_writer(self, name, suffix="-journal", script=None):
        subprocess.run([sys.executable, "-c", WRITER, self.folder / name, script or KILLS[suffix]])
        self.assertTrue((self.folder / (name + suffix)).stat().st_size)

    def restore(self, *words, **options):
        return self.json("restore", *words, **options)[0]["kept"]

    def hidden(self):
        return [name for name in os.listdir(self.folder) if name.startswith(".")]

    def fatten(self, megabytes, name="stipple.db"):
        self.sql(f"CREATE TABLE ballast AS SELECT zeroblob({megabytes << 20})", db=self.folder / name)


class Restoring(Library):
    def test_it_keeps_what_it_replaces_and_only_reads_the_backup(self):
        before = (self.folder / "old.db").read_bytes()
        self.db.chmod(0o640)
        self.assertIn("stipple.db.replaced-1", self.stipple("restore", "old.db").stdout.decode())
        self.assertEqual(self.restore("stipple.db.replaced-1"), f"{self.db}.replaced-2")
        names = ["stipple.db", "stipple.db.replaced-1", "stipple.db.replaced-2"]
        self.assertEqual(sorted(os.listdir(self.folder)), ["old.db", "p", *names])
        self.assertEqual([self.contents(name) for name in names], [self.new, self.new, self.old])
        self.assertEqual({(self.folder / name).stat().st_mode & 0o777 for name in names}, {0o640})
        self.assertEqual((self.folder / "old.db").read_bytes(), before)

    def test_no_journal_is_played_into_the_new_file(self):
        self.stipple("--db=old.db", "export", "board", "board.db")
        ways = [
            (["--db=t.db", "restore", "old.db"], self.old),
            (["--db=old.db", "backup", "--force", "t.db"], self.old),
            (["--db=old.db", "export", "board", "--force", "t.db"], self.contents("board.db")),
        ]
        for (words, wanted), suffix, fate in itertools.product(ways, KILLS, ("left", "deleted", "emptied")):
            with self.subTest(words=words, suffix=suffix, fate=fate):
                for path in self.folder.glob("t.db*"):
                    path.unlink()
                target = shutil.copy(self.db, self.folder / "t.db")
                self.kill_writer("t.db", suffix)
                if fate != "left":
                    os.unlink(target) if fate == "deleted" else os.truncate(target, 0)
                self.stipple(*words)
                self.assertFalse((self.folder / f"t.db{suffix}").exists())
                self.assertEqual(self.contents("t.db"), wanted)
                if "restore" in words and (fate, suffix) == ("left", "-journal"):
                    self.assertEqual(self.contents("t.db.replaced-1"), self.new)

    def test_any_damage_can_be_restored_over(self):
        whole, rng = self.db.read_bytes(), random.Random(1)
        spoilt = [whole[: len(whole) // 2], whole[:50], rng.randbytes(5000), bytes(16384) + whole[16384:]]
        for start in [0, 100, *rng.sample(range(100, len(whole) - 5000), 6)]:
            spoilt.append(whole[:start] + rng.randbytes(5000) + whole[start + 5000 :])
        spoilt += [whole[:at] + b"\xff" + whole[at + 1 :] for at in (16, 18, 28, 47, 52)]
        for data in spoilt:
            self.db.write_bytes(data)
            self.assertEqual((self.folder / self.restore("old.db")).read_bytes(), data)
            self.assertEqual(self.contents("stipple.db"), self.old)
        self.db.unlink()
        self.assertIsNone(self.restore("old.db"))
        self.assertEqual(self.contents("stipple.db"), self.old)

    def test_what_is_refused_is_untouched(self):
        whole = (self.folder / "old.db").read_bytes()
        self.sql("CREATE TABLE t (x)", db=self.folder / "foreign.db")
        self.sql("PRAGMA user_version = 999", db=shutil.copy(self.db, self.folder / "newer.db"))
        (self.folder / "notes.db").write_text("image_labels is a table\n")
        (self.folder / "empty.db").touch()
        (self.folder / "short.db").write_bytes(whole[: len(whole) // 2])
        (self.folder / "torn.db").write_bytes(whole[:32768] + b"\xff" * 50000 + whole[82768:])
        before = {path: path.read_bytes() for path in self.folder.rglob("*.*")}
        strangers = ["foreign.db", "newer.db", "notes.db", "p/cup/0.jpg", "p"]
        for name in [*strangers, "empty.db", "short.db", "torn.db", "gone.db", "stipple.db"]:
            self.assertIn(name, self.fails("restore", name))
        for name in strangers:
            self.assertIn(name, self.fails("--db", name, "restore", "old.db"))
        for name in strangers[:2]:
            self.assertIn(name, self.fails("backup", "--force", name))
        self.assertEqual({path: path.read_bytes() for path in self.folder.rglob("*.*")}, before)
        (self.folder / "old.db").chmod(0)
        self.assertIn("Permission denied", self.fails("restore", "old.db", unprivileged=True))

    def test_a_released_format_on_read_only_storage(self):
        shelf, data = self.folder / "shelf", lzma.decompress((SOURCE / "tests/formats/7.db.xz").read_bytes())
        shelf.mkdir()
        (shelf / "7.db").write_bytes(data)
        (shelf / "7.db").chmod(0o444)
        shelf.chmod(0o555)
        self.addCleanup(shelf.chmod, 0o755)
        version = self.sql("PRAGMA user_version")
        for target in ("stipple.db", "fresh.db"):
            self.restore("--db", target, "shelf/7.db", unprivileged=True)
            self.assertEqual(self.sql("PRAGMA user_version", db=self.folder / target), version)
            self.stipple("--db", target, "check", unprivileged=True)
        self.assertEqual((shelf / "7.db").read_bytes(), data)

    def test_a_program_that_has_it_open_goes_on_with_the_new_one(self):
        for mode in ("DELETE", "WAL"):
            with contextlib.closing(sqlite3.connect(self.db, isolation_level=None)) as other:
                other.execute(f"PRAGMA journal_mode = {mode}")
                other.execute("INSERT INTO photo_labels (image_id, label) VALUES (1, 'before')")
                wanted = self.contents("stipple.db")
                self.assertEqual(self.contents(self.restore("old.db")), wanted)
                other.execute("INSERT INTO photo_labels (image_id, label) VALUES (1, 'after')")
            self.assertEqual(self.sql("SELECT label FROM image_labels"), [("after",)])

    def test_a_kill_leaves_one_or_the_other(self):
        self.fatten(12, "old.db")
        shutil.copy(self.db, self.folder / "new.db")
        began = time.monotonic()
        self.restore("old.db")
        whole = time.monotonic() - began
        for step in range(1, 9):
            shutil.copy(self.folder / "new.db", self.db)
            with self.start("restore", "old.db") as process:
                time.sleep(whole * step / 9)
                process.kill()
            self.stipple("status")
            self.assertIn(self.contents("stipple.db"), [self.old, self.new])
        self.assertEqual(self.hidden(), [])


class PlainCopies(Library):
    def test_a_journal_of_another_file_is_set_aside_and_its_own_is_played(self):
        for script in (KILLS["-journal"], f"{SPILL} {SCRIBBLE}", f"PRAGMA synchronous = OFF; {SPILL} {GROW}"):
            # A file can be longer than its header says, where a crash came before it was cut.
            (self.folder / "t.db").write_bytes(self.db.read_bytes() + bytes(32768))
            self.kill_writer("t.db", script=script)
            self.stipple("--db=t.db", "check")
            self.assertEqual((self.contents("t.db"), list(self.folder.glob("t.db-*"))), (self.new, []))

            self.kill_writer("t.db", script=script)
            shutil.copy(self.folder / "old.db", self.folder / "t.db")
            self.stipple("--db=t.db", "check")
            self.assertEqual(self.contents("t.db"), self.old)
            (self.folder / "t.db-journal.stale").unlink()


class BackingUp(Library):
    def test_it_ends_and_is_consistent_while_a_writer_never_rests(self):
        self.sql("CREATE TABLE first AS SELECT 0 AS n")
        self.fatten(30)
        self.sql("CREATE TABLE last AS SELECT 0 AS n")
        is_done = threading.Event()

        def write():
            with contextlib.closing(sqlite3.connect(self.db, timeout=60)) as connection:
                connection.execute("PRAGMA synchronous = OFF")
                while not is_done.wait(0.002):
                    connection.executescript(
                        "BEGIN IMMEDIATE; UPDATE first SET n = n + 1; UPDATE last SET n = n + 1; COMMIT"
                    )

        writer = threading.Thread(target=write)
        writer.start()
        self.addCleanup(writer.join)
        self.addCleanup(is_done.set)
        for number in range(3):
            self.stipple("backup", f"{number}.db")
            ((first, last),) = self.sql("SELECT * FROM first, last", db=self.folder / f"{number}.db")
            self.assertEqual((first, self.contents(f"{number}.db")), (last, self.new))

    def test_a_write_ahead_log_is_taken_in(self):
        self.kill_writer("stipple.db", "-wal", f"PRAGMA journal_mode = WAL; {GROW}")
        self.stipple("backup", "copy.db")
        rows = self.sql(
            "SELECT count(*), journal_mode FROM junk, pragma_journal_mode", db=self.folder / "copy.db"
        )
        self.assertEqual(rows, [(1, "delete")])

    def test_a_hard_linked_snapshot_is_spared(self):
        os.link(self.folder / "old.db", self.folder / "snapshot.db")
        self.stipple("backup", "--force", "old.db")
        self.assertEqual([self.contents("old.db"), self.contents("snapshot.db")], [self.new, self.old])

    def test_an_interruption_leaves_no_draft(self):
        self.fatten(30)
        commands = (["backup"], ["export", "board"])
        for words, number in itertools.product(commands, (signal.SIGINT, signal.SIGTERM, signal.SIGKILL)):
            with self.start(*words, "out.db") as process:
                with contextlib.suppress(OSError):
                    while len(os.listdir(f"/proc/{process.pid}/fd")) < 6 and process.poll() is None:
                        pass
                process.send_signal(number)
            self.assertEqual(self.hidden(), [])
            if (self.folder / "out.db").exists():
                self.stipple("--db=out.db", "check")
                (self.folder / "out.db").unlink()

    def test_only_the_drafts_of_dead_programs_are_cleared(self):
        with subprocess.Popen(["true"]) as dead:
            pass
        kept = [f".stipple-{os.getpid()}-0", f".stipple-{dead.pid}-0.txt"]
        for name in [*kept, f".stipple-{dead.pid}-0", f".stipple-{dead.pid}-0-journal"]:
            (self.folder / name).write_text("draft")
        self.stipple("backup", "copy.db")
        self.assertCountEqual(self.hidden(), kept)
