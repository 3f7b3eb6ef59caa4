"""Programs that share a catalogue never stall each other for long."""

import contextlib
import errno
import signal
import sqlite3
import subprocess
import unittest

from harness import BUILD, EMULATED, ENVIRONMENT, PROGRAM, SANITIZED, Case

ROWS = 4000  # their paths fill a pipe several times over


class Sharing(Case):
    def setUp(self):
        super().setUp()
        self.index(self.photo("photos/a.jpg").parent)
        self.sql(
            f"""WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {ROWS})
                INSERT INTO files (path, folder_id, image_id, state)
                SELECT printf('%s.%0100d', path, i), folder_id, image_id, 'missing' FROM n, files"""
        )
        self.sql("INSERT INTO file_labels SELECT id, path, 'pattern' FROM files")

    @contextlib.contextmanager
    def holding(self, *statements):
        """Another program, which stops after the first row of its last statement."""
        with contextlib.closing(sqlite3.connect(self.db, isolation_level=None)) as other:
            with contextlib.closing(other.cursor()) as cursor:
                for statement in statements:
                    cursor.execute(statement).fetchone()
                yield

    def test_a_stalled_pipe_stops_no_writer_and_loses_no_output(self):
        for words in (
            ["sql", "-0", "SELECT path FROM photos"],
            ["sql", "--csv", "BEGIN; SELECT path FROM photos; COMMIT"],
            ["export", "csv", "-"],
            ["label", "list"],
            ["prune", "-n"],
            ["similar", "photos/a.jpg", "-k", ROWS],
        ):
            with self.subTest(words):
                expected = self.stipple(*words).stdout
                self.assertGreater(len(expected), 4 << 16)
                with self.start(*words) as reader:
                    first = reader.stdout.read(1)
                    self.stipple("sql", "UPDATE files SET inode = random()")
                    self.assertEqual(first + reader.stdout.read(), expected)
                self.assertEqual(reader.returncode, 0)

    def test_a_query_can_feed_a_command_that_writes(self):
        line = '"$0" sql -0 "SELECT path FROM photos" | xargs -0 -s 60000 "$0" label add x'
        subprocess.run(["sh", "-c", line, PROGRAM], cwd=self.folder, check=True, stdout=subprocess.DEVNULL)
        self.assertEqual(self.sql("SELECT count(*) FROM photo_labels WHERE label = 'x'"), [(ROWS + 1,)])

    def test_a_waiting_writer_says_so_and_stops_no_reader(self):
        for label, words in (
            ("a", ["label", "add", "a", "--all"]),
            ("b", ["index", "photos", "--label", "b"]),
            ("c", ["sql", "INSERT INTO photo_labels (image_id, label) VALUES (1, 'c')"]),
            ("d", ["sql", "BEGIN; INSERT INTO photo_labels (image_id, label) VALUES (1, 'd'); COMMIT"]),
            ("e", ["sql", "BEGIN EXCLUSIVE; INSERT INTO image_labels VALUES (1, 'e', 'user'); COMMIT"]),
        ):
            with self.subTest(words):
                with self.holding("SELECT path FROM files"):
                    writer = self.start(*words)
                    self.assertRegex(writer.stderr.readline(), rb"stipple\.db: another program.*waiting")
                    self.assertEqual(self.json("status")[0]["images"], 1)
                    self.assertIsNone(writer.poll())
                writer.communicate()
                self.assertEqual(writer.returncode, 0)
                self.assertEqual(self.sql("SELECT 1 FROM image_labels WHERE label = ?", label), [(1,)])

    def test_a_repeated_transaction_applies_once(self):
        self.sql("CREATE TABLE tally AS SELECT 0 AS n")
        with self.holding("SELECT path FROM files"):
            writer = self.start(
                "sql", "BEGIN; UPDATE tally SET n = n + 1; COMMIT; UPDATE tally SET n = 10 * n"
            )
            writer.stderr.readline()
        writer.communicate()
        self.assertEqual(self.sql("SELECT n FROM tally"), [(10,)])

    def test_a_write_that_shows_results_waits_too(self):
        self.sql("CREATE TABLE tally AS SELECT 0 AS n")
        for script, shown in (
            ("UPDATE tally SET n = n + 1 RETURNING n", 1),
            ("BEGIN; UPDATE tally SET n = n + 1; SELECT n FROM tally; COMMIT", 2),
        ):
            with self.subTest(script):
                with self.holding("SELECT path FROM files"):
                    writer = self.start("sql", "--json", script)
                    self.assertIn(b"waiting", writer.stderr.readline())
                self.assertEqual(writer.communicate()[0], b'{"n":%d}\n' % shown)
                self.assertEqual(self.sql("SELECT n FROM tally"), [(shown,)])

    def test_a_reader_says_that_it_waits_for_a_writer(self):
        with self.holding("BEGIN EXCLUSIVE"):
            reader = self.start("status")
            self.assertIn(b"waiting", reader.stderr.readline())
        self.assertIn(b"photos", reader.communicate()[0])

    @unittest.skipIf(EMULATED, "QEMU takes the signal")
    def test_ctrl_c_ends_a_wait(self):
        with self.holding("SELECT path FROM files"), self.start("index") as writer:
            writer.stderr.readline()
            writer.send_signal(signal.SIGINT)
            self.assertIn(b"stopped", writer.communicate()[1])

    @unittest.skipIf(EMULATED or SANITIZED, "needs a preloaded library")
    def test_a_file_system_with_no_locks_is_named(self):
        for cause in (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP):
            preload = {"LD_PRELOAD": str(BUILD / "tests/no_locks.so"), "STIPPLE_LOCK_ERRNO": str(cause)}
            for command in ("status", "index"):
                self.assertRegex(self.fails(command, env=ENVIRONMENT | preload), r"^[^\n]*has no file locks")
