"""`dupes --remove` and `--undo` lose no file and no label, whatever happens in between."""

import contextlib
import functools
import os
import random
import re
import shutil
import signal
import subprocess
import sys
import time
import unittest
from pathlib import Path
from urllib.parse import unquote_to_bytes

from PIL import Image

from harness import ENVIRONMENT, Case

KILLS = int(os.environ.get("STIPPLE_KILLS", 8))
ROWS = (
    "SELECT * FROM photos ORDER BY file_id",
    "SELECT * FROM photo_labels ORDER BY file_id, label, source",
    "SELECT * FROM image_labels",
    "SELECT * FROM removed_files",
)


def with_own_mounts(test):
    """Runs the test again where it may mount disks."""

    @functools.wraps(test)
    def run(self):
        if os.environ.get("STIPPLE_OWN_MOUNTS"):
            return test(self)
        if subprocess.run(["unshare", "-rm", "true"], capture_output=True).returncode:
            self.skipTest("this system lets no user mount a disk of their own")
        name = f"test_removal.{type(self).__name__}.{test.__name__}"
        done = subprocess.run(
            ["unshare", "-rm", sys.executable, "-m", "unittest", name],
            env=os.environ | {"STIPPLE_OWN_MOUNTS": "1"},
            cwd=Path(__file__).parent,
            capture_output=True,
            text=True,
        )
        self.assertEqual(done.returncode, 0, done.stderr)

    return run


class RemovalCase(Case):
    def setUp(self):
        super().setUp()
        self.trash = self.folder / "data/Trash"
        self.environment = ENVIRONMENT | {"HOME": str(self.folder), "XDG_DATA_HOME": str(self.trash.parent)}

    def start(self, *words, **options):
        return super().start(*words, **({"env": self.environment} | options))

    def copy(self, source, name):
        """A later file with the same bytes."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(self.folder / source, path)
        os.utime(path, ns=(2 * 10**18 + 123,) * 2)
        path.chmod(0o640)
        return path

    def shrunk(self, source, name):
        with Image.open(self.folder / source) as image:
            return self.save(name, image.resize((192, 144)))

    def pair(self, root="p"):
        self.photo(f"{root}/a.jpg", 1, (400, 300))
        return self.copy(f"{root}/a.jpg", f"{root}/trip/copy of a.jpg")

    def files(self, folder="p"):
        return {
            str(path.relative_to(self.folder / folder)): (
                path.read_bytes(),
                status.st_mtime_ns,
                status.st_mode,
            )
            for path in (self.folder / folder).rglob("*")
            if path.is_file() and (status := path.stat())
        }

    def state(self, folder="p"):
        rows = self.sql("SELECT name FROM pragma_table_info('files') WHERE name NOT IN ('inode', 'changed')")
        columns = ", ".join(name for (name,) in rows)
        return self.files(folder), [self.sql(query) for query in (*ROWS, f"SELECT {columns} FROM files")]

    def outcomes(self, *words, **options):
        (result,) = self.json("dupes", *words, **options)
        return {file["path"].removeprefix(f"{self.folder}/"): file["outcome"] for file in result["files"]}

    def remove(self, *words, **options):
        return self.outcomes("--remove", "-y", *words, **options)

    def undo(self, **options):
        return self.outcomes("--undo", **options)

    def assert_settled(self):
        self.assertEqual(self.sql("SELECT * FROM unplaced_labels"), [])
        (pruned,) = self.json("prune", "-n", "--labelled")
        self.assertEqual((pruned["photos"], pruned["images"]), (0, 0))
        rows = self.sql("SELECT * FROM files")
        self.assertLessEqual(set(self.index()), {"unchanged", "excluded"})
        self.assertEqual(self.sql("SELECT * FROM files"), rows)
        self.stipple("check")

    def mount(self, name, size="8m"):
        disk = self.folder / name
        disk.mkdir(exist_ok=True)
        subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={size}", "none", disk], check=True)
        self.addCleanup(subprocess.run, ["umount", disk], capture_output=True)
        return disk

    def fill(self, disk, but=0):
        with contextlib.suppress(OSError), open(disk / "filler", "wb", buffering=0) as filler:
            while True:
                filler.write(bytes(4096))
        os.truncate(disk / "filler", max(0, (disk / "filler").stat().st_size - but))


class Removing(RemovalCase):
    def test_it_shows_and_asks(self):
        spare = self.pair()
        self.index("p")
        before = self.state()
        for words, answer in ((), b""), ((), b"n\n"), (("-n",), b"y\n"), (("-n", "-y"), b""):
            shown = self.stipple("dupes", "--remove", *words, stdin=answer).stdout.decode()
            for path in spare, self.folder / "p/a.jpg", self.trash:
                self.assertIn(f"{path}\n", shown)
            self.assertEqual(self.state(), before)
        self.assertFalse(self.trash.parent.exists())
        self.assertEqual(self.outcomes("--remove", stdin=b"y\n"), {"p/trip/copy of a.jpg": "removed"})
        self.assertEqual(set(self.files()), {"a.jpg"})
        for words in ("--to", "x"), ("-y",), ("--remove", "-0"), ("--undo", "--remove"), ("--undo", "p"):
            self.fails("dupes", *words, status=2)

    def test_what_changes_while_it_asks_is_seen(self):
        spare = self.pair()
        self.index("p")
        with self.start("dupes", "--remove") as process:
            self.assertEqual(process.stderr.read(4), b"Move")
            self.stipple("label", "add", "meanwhile", spare)
            self.photo("p/a.jpg", 2)
            self.assertIn(b"leaving", process.communicate(b"y\n")[1])
        self.assertTrue(spare.exists())

    def test_a_decision_or_a_sidecar_that_comes_while_it_asks_is_seen(self):
        names = "taken out", "chosen", "no copy", "with sidecar", "given up", "spare"
        for name in names:
            self.photo(f"p/{name}.jpg", name, (400, 300))
            if name == "given up":
                self.save(f"q/{name}.jpg", Image.open(self.folder / f"p/{name}.jpg").convert("L"))
            else:
                self.shrunk(f"p/{name}.jpg", f"q/{name}.jpg")
        self.index("p", "q")
        self.stipple("dupes", "--choose", "p/given up.jpg")
        with self.start("dupes", "--remove", "--edited") as process:
            self.assertEqual(process.stderr.read(6), b"Move 6")
            self.stipple("dupes", "--take-out", "q/taken out.jpg")
            self.stipple("dupes", "--choose", "q/chosen.jpg")
            self.stipple("dupes", "--not-copies", "p/no copy.jpg", "q/no copy.jpg")
            self.stipple("dupes", "--reconsider", "q/given up.jpg")
            (self.folder / "q/with sidecar.xmp").write_text("<x/>")
            process.communicate(b"y\n")
        self.assertEqual({path.stem for path in self.folder.glob("q/*.jpg")}, set(names) - {"spare"})

    def test_labels_pass_and_all_comes_back(self):
        self.pair()
        self.shrunk("p/a.jpg", "p/web/small.jpg")
        self.index("p", "--label-from", "folder")
        self.stipple("label", "add", "mine", "p/web/small.jpg")
        for words in ("add", "blurred", "p"), ("remove", "blurred", "p/a.jpg"):
            self.stipple("label", *words)
        before = self.state()
        self.assertEqual(set(self.remove()), {"p/trip/copy of a.jpg"})
        between = self.state()
        self.assertIn(b"'blurred'", self.stipple("dupes", "--remove", "--edited", "-y").stderr)
        self.assert_settled()
        self.index("--reread")
        self.stipple("prune", "-y", "--labelled")
        self.assertEqual(self.labels(), [("p/a.jpg", label) for label in ("mine", "p", "trip", "web")])
        self.stipple("merge", "--db", "merged.db", self.db)
        self.assertEqual(self.sql("SELECT count(*) FROM images", db=self.folder / "merged.db"), [(1,)])
        self.assertEqual(self.undo(), {"p/web/small.jpg": "restored"})
        self.assertEqual(self.state(), between)
        (self.folder / "p/trip").rmdir()
        self.undo()
        self.assertEqual((self.state(), self.files("data"), self.undo()), (before, {}, {}))
        self.assert_settled()

    def test_undo_takes_only_what_was_given(self):
        self.pair()
        self.shrunk("p/a.jpg", "p/small.jpg")
        self.index("p", "--label-from", "folder")
        for label in "again", "old":
            self.stipple("label", "add", label, "p/small.jpg")
        self.remove("--edited")
        self.stipple("label", "add", "again", "p/a.jpg")
        self.stipple("label", "rename", "old", "new")
        self.stipple("label", "rename", "trip", "tour")
        self.undo()
        self.assertEqual(
            self.sql("SELECT label FROM photo_labels WHERE path LIKE '%/a.jpg' ORDER BY 1"),
            [("again",), ("p",)],
        )
        self.assertLessEqual({("p/small.jpg", "new"), ("p/trip/copy of a.jpg", "tour")}, set(self.labels()))

    def test_a_model_keeps_the_examples_that_were_spares(self):
        for path in self.things("all", ["cog", "medal"], 3):
            self.copy(path, f"sorted/{path.parent.name}/copy of {path.name}")
        self.index("all")
        self.index("sorted", "--label-from", "folder")
        self.stipple("train", "--source", "folder")
        (before,) = self.json("classify", "sorted/cog/copy of 0.jpg")
        self.assertEqual(len(self.remove()), 6)
        (after,) = self.json("classify", "sorted/cog/copy of 0.jpg")
        for answer in before, after:
            del answer["nearest"]
        self.assertEqual((after["label"], after), ("cog", before))

    def test_awkward_names_in_the_trash(self):
        self.photo("p/a.jpg")
        names = ["x/same.jpg", "y/same.jpg", "z/SAME.jpg", "x/100% a\n#b.jpg", "x/" + "é" * 125 + "a.jpg"]
        spares = [self.copy("p/a.jpg", f"p/{name}") for name in (*names, os.fsdecode(b"x/\xff\xfe.jpg"))]
        self.index(".")
        self.photo("data/Trash/files/same.jpg")
        before, others = self.state(), self.files("data")
        self.remove()
        found = []
        for info in (self.trash / "info").iterdir():
            form = r"\[Trash Info]\nPath=([\w/%.~-]+)\nDeletionDate=\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\n"
            found.append(Path(os.fsdecode(unquote_to_bytes(re.fullmatch(form, info.read_text())[1]))))
            self.assertEqual((self.trash / "files" / info.stem).read_bytes(), before[0]["a.jpg"][0])
        self.assertCountEqual(found, spares)
        self.assertNotIn("added", self.index())
        self.undo()
        self.assertEqual((self.state(), self.files("data")), (before, others))

    @unittest.skipUnless(shutil.which("trash-restore"), "needs trash-cli")
    def test_another_program_restores_from_the_trash(self):
        self.photo("p/a.jpg")
        self.copy("p/a.jpg", "p/trip/100% é.jpg")
        self.index("p", "--label-from", "folder")
        before = self.state()
        self.remove()
        words = ["trash-restore", "--trash-dir", self.trash]
        subprocess.run(words, cwd=self.folder, env=self.environment, input=b"0\n", capture_output=True)
        self.assertEqual(self.index()["added"], 1)
        self.assertEqual(self.undo(), {"p/trip/100% é.jpg": "already_back"})
        self.assertEqual(self.state(), before)

    def test_a_folder_inside_the_library(self):
        self.pair()
        self.copy("p/a.jpg", "p/other/copy of a.jpg")
        self.index("p")
        before = self.state()
        self.assertIn("catalogued photos", self.fails("dupes", "--remove", "-y", "--to", "p/trip"))
        taken = self.photo("p/out/trip/copy of a.jpg")
        contents = taken.read_bytes()
        self.remove("--to", "p/out")
        self.assertEqual((len(self.files("p/out")), taken.read_bytes()), (3, contents))
        self.assertIn("other/copy of a.jpg", self.files("p/out"))
        self.assert_settled()
        self.undo()
        taken.unlink()
        self.assertEqual(self.state(), before)

    def test_a_folder_that_a_later_root_takes_in(self):
        self.pair()
        self.index("p")
        self.remove("--to", "out")
        self.assert_settled()
        self.assertNotIn("added", self.index("."))

    def test_files_that_cannot_come_back(self):
        spare = self.pair()
        self.copy("p/a.jpg", "p/trip/emptied.jpg")
        self.shrunk("p/a.jpg", "p/web/small.jpg")
        self.index("p", "--label-from", "folder")
        self.remove("--edited")
        for name in "emptied.jpg", "small.jpg":
            (self.trash / "files" / name).unlink()
        spare.write_text("new")
        self.assertEqual(sorted(self.undo(status=1).values()), ["deferred", "gone", "gone"])
        self.assertEqual(spare.read_text(), "new")
        spare.unlink()
        self.assertEqual(self.undo(), {"p/trip/copy of a.jpg": "restored"})
        self.assertLessEqual({("p/a.jpg", "trip"), ("p/a.jpg", "web")}, set(self.labels()))
        self.assertEqual(self.files("data"), {})
        self.assert_settled()

    def test_a_library_that_is_away_and_then_relocated(self):
        self.pair()
        self.index("p")
        before = self.files()
        self.remove()
        (self.folder / "p").rename(self.folder / "q")
        self.assertIn("away", self.fails("dupes", "--undo"))
        self.stipple("relocate", "p", "q")
        self.index()
        self.undo()
        self.assertEqual(self.files("q"), before)
        self.assert_settled()

    def test_a_keeper_that_was_pruned(self):
        self.pair()
        self.photo("p/other.jpg")
        self.index("p")
        self.stipple("label", "add", "mine", "p/a.jpg")
        self.remove()
        (self.folder / "p/a.jpg").unlink()
        self.index()
        self.stipple("prune", "-y", "--labelled")
        self.assert_settled()
        self.undo()
        self.assertEqual(self.labels(), [("p/trip/copy of a.jpg", "mine")])


class Disks(RemovalCase):
    @with_own_mounts
    def test_the_trash_of_another_disk(self):
        disk = self.mount("disk")
        self.pair("disk/p")
        self.index("disk")
        (disk / "real").mkdir(0o1777)
        for prepare, trash in (
            (lambda: (disk / ".Trash").symlink_to("real"), ".Trash-0"),
            (lambda: ((disk / ".Trash").unlink(), (disk / ".Trash").mkdir(0o777)), ".Trash-0"),
            (lambda: (disk / ".Trash").chmod(0o1777), ".Trash/0"),
        ):
            prepare()
            self.remove()
            info = disk / trash / "info/copy of a.jpg.trashinfo"
            self.assertIn("\nPath=p/trip/copy%20of%20a.jpg\n", info.read_text())
            self.assert_settled()
            self.undo()
        shutil.rmtree(disk / ".Trash")
        shutil.rmtree(disk / ".Trash-0")
        (disk / ".Trash-0").symlink_to("real")
        before = self.state("disk")
        self.assertIn("--to", self.fails("dupes", "--remove", "-y"))
        self.assertEqual(self.state("disk"), before)

    @with_own_mounts
    def test_a_disk_that_is_mounted_elsewhere(self):
        disk, elsewhere = self.mount("disk"), self.mount("elsewhere")
        self.pair("disk/p")
        self.index("disk/p")
        before = self.files("disk/p")
        self.remove()
        subprocess.run(["mount", "--bind", disk, elsewhere], check=True)
        self.addCleanup(subprocess.run, ["umount", elsewhere])
        subprocess.run(["umount", disk], check=True)
        self.assertEqual(set(self.undo(status=1).values()), {"deferred"})
        self.assertEqual(list(disk.iterdir()), [])
        self.stipple("relocate", "disk/p", "elsewhere/p")
        self.undo()
        self.assertEqual(self.files("elsewhere"), {f"p/{name}": file for name, file in before.items()})

    @with_own_mounts
    def test_a_folder_or_a_trash_that_fills(self):
        disk, out = self.mount("p"), self.mount("out")
        size = self.pair().stat().st_size
        for number in range(9):
            self.copy("p/a.jpg", f"p/{number}/copy of a.jpg")
        self.index("p", "--label-from", "folder")
        before = self.state()
        for full, room, words in (out, 4 * size, ("--to", "out")), (disk, 3 * 4096, ()):
            self.fill(full, but=room)
            self.assertEqual(set(self.remove(*words, status=1).values()), {"removed", "failed"})
            (full / "filler").unlink()
            self.assert_settled()
            if words:
                self.assertEqual({*self.files("out").values()}, {before[0]["0/copy of a.jpg"]})
                self.fill(disk)
                self.assertEqual(set(self.undo(status=1).values()), {"deferred"})
                (disk / "filler").unlink()
            self.undo()
            self.assertEqual((self.state(), self.files("out")), (before, {}))

    @with_own_mounts
    def test_a_catalogue_whose_disk_fills(self):
        disk = self.mount("small")
        self.db = disk / "a.db"
        self.environment["STIPPLE_DB"] = str(self.db)
        self.pair()
        self.index("p", "--label-from", "folder")
        before, statuses = self.state(), set()
        for room in range(0, 600_000, 40_000):
            self.fill(disk, but=room)
            for words in ("--remove", "-y"), ("--undo",):
                with self.start("dupes", *words) as process:
                    process.communicate()
                statuses.add(process.returncode)
            (disk / "filler").unlink()
            self.undo()
            self.assertEqual(self.state(), before)
        self.assertEqual(statuses, {0, 1})


class Crashes(RemovalCase):
    def library(self, count):
        self.photo("p/a.jpg", size=(96, 64))
        spares = [self.copy("p/a.jpg", f"p/{number % 7}/{number:04}.jpg") for number in range(count)]
        self.index("p", "--label-from", "folder")
        return spares

    def interrupt(self, words, is_due, delay, number=signal.SIGKILL):
        with self.start("dupes", *words, stdout=subprocess.DEVNULL) as process:
            while process.poll() is None and not is_due():
                pass
            time.sleep(delay)
            process.send_signal(number)
            return process.communicate()[1]

    def kill_often(self, *words):
        spares, rng = self.library(120), random.Random(13)
        before, labels = self.state(), {label for _, label in self.labels()}
        remove, journal = ("--remove", "-y", *words), self.folder / "stipple.db-journal"
        for _ in range(KILLS):
            spare = rng.choice(spares)
            is_due = rng.choice([journal.exists, lambda: not spare.exists()])
            self.interrupt(remove, is_due, rng.choice([0, rng.uniform(0, 0.03)]))
            self.assertGreaterEqual(
                sum(name.endswith(".jpg") for place in ("p", "data", "out") for name in self.files(place)),
                121,
            )
            if rng.random() < 0.5:
                self.index()
                self.stipple("prune", "-y")
            self.assertEqual({label for _, label in self.labels()}, labels)
            if rng.random() < 0.5:
                self.remove(*words)
                self.assertEqual(set(self.files()), {"a.jpg"})
                self.interrupt(["--undo"], spare.exists, 0)
            while self.undo():
                pass
            self.assertEqual((self.state(), self.files("data"), self.files("out")), (before, {}, {}))
        self.assert_settled()

    def test_killed_at_seeded_moments(self):
        self.kill_often()

    @with_own_mounts
    def test_killed_between_two_disks(self):
        self.mount("out")
        self.kill_often("--to", "out")

    def test_ctrl_c_leaves_nothing_half_done(self):
        spares = self.library(1100)
        self.interrupt(["--remove", "-y"], (self.trash / "files").exists, 0, signal.SIGINT)
        self.assertEqual(len(self.files(self.trash / "files")), sum(not path.exists() for path in spares))
        self.assertEqual(self.sql("SELECT * FROM removed_files WHERE is_moving"), [])
        self.assert_settled()

    def test_two_removals_never_take_each_others_keeper(self):
        for number in range(40):
            self.copy(self.photo(f"p/a/{number}.jpg", size=(96, 64)), f"p/b/{number}.jpg")
        (self.folder / "other").mkdir()
        for catalogue in self.db, self.folder / "other/a.db":
            processes = []
            for kept, db in ("a", self.db), ("b", catalogue):
                for path in (self.folder / "p").rglob("*.jpg"):
                    os.utime(path, (1e9 if path.parent.name == kept else 2e9,) * 2)
                self.index("p", "--db", db)
                processes.append(self.start("dupes", "--remove", "--db", db))
                self.assertEqual(processes[-1].stderr.read(4), b"Move")
            for process in processes:
                process.stdin.write(b"y\n")
                process.stdin.flush()
            for process in processes:
                process.communicate()
            self.assertEqual(len({Path(name).name for name in self.files()}), 40)
            for db in self.db, catalogue:
                self.stipple("dupes", "--undo", "--db", db)
            self.assertEqual(len(self.files()), 80)
