"""A camera's stream, while other programs use the catalogue."""

import contextlib
import json
import select
import sqlite3
import time

from harness import Case


class Live(Case):
    def setUp(self):
        super().setUp()
        self.frame = self.things("p", ["mug", "key"], 2)[0].read_bytes()
        self.index("p", "--label-from", "folder")

    def ask(self, watcher):
        time.sleep(0.3)  # it looks for changes four times a second
        watcher.stdin.write(self.frame)
        self.assertTrue(select.select([watcher.stdout], [], [], 20)[0], "no answer")
        return json.loads(watcher.stdout.readline())

    def connect(self, path=None):
        return contextlib.closing(sqlite3.connect(path or self.db, isolation_level=None, timeout=20))

    def test_it_answers_while_the_catalogue_is_locked(self):
        with self.start("classify", "--json", "-", bufsize=0) as watcher, self.connect() as writer:
            free = self.ask(watcher)
            writer.execute("BEGIN EXCLUSIVE")
            writer.execute("UPDATE file_labels SET label = 'cup' WHERE label = 'mug'")
            self.assertEqual(self.ask(watcher), free | {"frame": 1})
            writer.execute("COMMIT")
            self.assertEqual(self.ask(watcher)["label"], "cup")

    def test_it_notices_a_restored_backup_whose_clock_shows_the_same_time(self):
        with self.connect() as own, self.connect(self.folder / "backup.db") as backup:
            own.backup(backup)
            own.execute("UPDATE file_labels SET label = 'cup' WHERE label = 'mug'")
            backup.execute("UPDATE file_labels SET label = 'jug' WHERE label = 'mug'")
            with self.start("classify", "--json", "-", bufsize=0) as watcher:
                self.assertEqual(self.ask(watcher)["label"], "cup")
                backup.backup(own)
                self.assertEqual(self.ask(watcher)["label"], "jug")
