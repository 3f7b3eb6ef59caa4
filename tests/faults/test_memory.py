"""An allocation that fails, wherever it is, gives a message or the right result, and loses nothing."""

import os
import random
import resource
import shutil
import struct
import unittest
import zlib

import pictures
from harness import BUILD, EMULATED, ENVIRONMENT, SANITIZED, Case
from test_formats import swapped_profile

SAMPLES = int(os.environ.get("STIPPLE_MEMORY_SAMPLES", 25))
LABELS = "SELECT path, label FROM photo_labels"


@unittest.skipIf(SANITIZED, "sanitizers replace the allocator themselves")
@unittest.skipIf(EMULATED, "it would be the emulator that ran short")
class ScarceMemory(Case):
    def setUp(self):
        super().setUp()
        first, *_ = self.things("things", ["cog", "medal"], 3)
        shutil.copy(first, self.folder / "things/cog/copy.jpg")
        self.index("things", "--label-from", "folder")
        self.stipple("label", "add", "precious", first)
        self.stipple("train", "--source", "folder")
        self.save("query.png", pictures.thing("cog", 9))
        self.photo("things/cog/new.png")
        (self.folder / "labels.csv").write_text(f"path,label\n{first},imported\n")
        self.first_labels = set(self.sql(LABELS))
        shutil.copy(self.db, self.folder / "before.db")

    def attempt(self, words, **settings):
        shutil.copy(self.folder / "before.db", self.db)
        for kept in self.folder.glob("*.replaced-*"):
            kept.unlink()
        environment = ENVIRONMENT | {"LD_PRELOAD": str(BUILD / "tests/scarce_memory.so")} | settings
        with self.start(*words, "--json", "--threads", 1, env=environment) as process:
            return *process.communicate(), process.returncode

    def survives(self, *words, samples=SAMPLES, **settings):
        right, _, status = self.attempt(words, STIPPLE_COUNT_TO="count", **settings)
        self.assertEqual(status, 0)
        right_labels = set(self.sql(LABELS))
        count = int((self.folder / "count").read_text())
        self.assertGreater(count, 0)
        for number in random.Random(8).sample(range(count), min(count, samples)):
            with self.subTest(words=words, allocation=number):
                output, message, status = self.attempt(words, STIPPLE_FAIL_AT=str(number), **settings)
                self.assertIn(status, (0, 1), message)
                self.assertLessEqual(self.first_labels, set(self.sql(LABELS)))
                if status == 1:
                    self.assertIn(b"memory", message)
                elif b"could not be read" not in message:
                    self.assertEqual((output, set(self.sql(LABELS))), (right, right_labels))
                self.stipple("check")

    def test_writing(self):
        self.survives("index")
        self.survives("label", "add", "x", "things/medal")
        self.survives("import", "csv", "labels.csv")
        # LIBSVM checks none of its own allocations, so it can only be spared a real shortage, as below.
        self.survives("train", "--kernel", "nearest")

    def test_copying(self):
        self.survives("export", "csv", "out.csv", "--force", samples=8)
        self.survives("export", "npy", "out.npy", "--force", samples=8)
        self.survives("backup", "--force", "copy.db")
        self.survives("restore", "before.db")

    def test_removing_copies_and_bringing_them_back(self):
        home = {"HOME": str(self.folder), "XDG_DATA_HOME": str(self.folder / "data")}
        scarce = ENVIRONMENT | home | {"LD_PRELOAD": str(BUILD / "tests/scarce_memory.so")}
        files = set(self.folder.glob("things/*/*"))
        for words in ("--remove", "-y"), ("--undo",):

            def attempt(**settings):
                if words == ("--undo",):
                    self.stipple("dupes", "--remove", "-y", env=ENVIRONMENT | home)
                environment = scarce | {"STIPPLE_OWN_ONLY": "1"} | settings
                with self.start("dupes", *words, "--threads", 1, env=environment) as process:
                    message = process.communicate()[1]
                self.assertTrue(
                    process.returncode == 0 or (process.returncode == 1 and b"memory" in message), message
                )
                self.stipple("dupes", "--undo", env=ENVIRONMENT | home)
                self.assertEqual(set(self.folder.glob("things/*/*")), files)
                self.assertEqual(set(self.sql(LABELS)), self.first_labels)

            attempt(STIPPLE_COUNT_TO="count")
            count = int((self.folder / "count").read_text())
            for number in random.Random(8).sample(range(count), min(count, 2 * SAMPLES)):
                with self.subTest(words=words, allocation=number):
                    attempt(STIPPLE_FAIL_AT=str(number))

    def limited(self, megabytes, *words):
        limit = (megabytes << 20,) * 2
        with self.start(*words, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, limit)) as process:
            return process.communicate()[1], process.returncode

    def test_training_in_ever_less_memory(self):
        outcomes = set()
        for megabytes in range(40, 4, -2):
            message, status = self.limited(megabytes, "train", "--threads", 1)
            if self.limited(megabytes, "--version")[1] != 0:
                break
            self.assertTrue(
                status == 0 or (status == 1 and b"memory" in message), (megabytes, status, message)
            )
            outcomes.add(status)
        self.assertIn(0, outcomes)
        self.stipple("check")

    def test_limits_refuse_without_the_memory_that_the_input_asks_for(self):
        header = b"IHDR" + struct.pack(">IIBBBBB", 60000, 60000, 8, 2, 0, 0, 1)
        chunk = struct.pack(">I", 13) + header + struct.pack(">I", zlib.crc32(header))
        picture = (self.folder / "query.png").read_bytes()
        (self.folder / "vast.png").write_bytes(picture[:8] + chunk + picture[33:])
        for name, start in (("long.png", picture), ("long.csv", b"path,label\n" + b"x" * 2_000_000)):
            (self.folder / name).write_bytes(start)
            os.truncate(self.folder / name, 3 << 30)
        for words in (("describe", "vast.png"), ("describe", "long.png"), ("import", "csv", "long.csv")):
            message, status = self.limited(64, *words)
            self.assertEqual(status, 1)
            self.assertRegex(message.decode(), f"{words[-1]}.*limit")

    def test_a_colour_profile_is_never_passed_over(self):
        self.photo("profiled.jpg", icc_profile=swapped_profile())
        self.survives("describe", "profiled.jpg")

    def test_every_allocation_of_our_own(self):
        """SQLite makes thousands, so that a sample seldom meets ours."""
        query = "SELECT * FROM stipple_nearest((SELECT vector FROM photos), 3)"
        for words in ("sql", query), ("learn", "cog", "query.png"):
            self.survives(*words, samples=1000, STIPPLE_OWN_ONLY="1")

    def test_reading(self):
        self.survives("similar", "query.png")
        self.survives("classify", "query.png")
        self.survives("dupes")
        self.survives("sql", "SELECT * FROM stipple_nearest(stipple_describe(readfile('query.png')), 3)")
