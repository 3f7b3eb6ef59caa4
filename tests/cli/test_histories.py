"""
Random histories of a library and its catalogue, against a model of dictionaries.

STIPPLE_HISTORIES is how many to play, or a range of seeds such as 17-18.
A failure lists the steps that led to it.
"""

import copy
import csv
import dataclasses
import io
import itertools
import os
import random
import shutil
from collections import namedtuple
from pathlib import Path

from PIL import ImageEnhance

import pictures
from harness import EMULATED, SANITIZED, Case

*FIRST, END = map(int, os.environ.get("STIPPLE_HISTORIES", "2" if SANITIZED or EMULATED else "10").split("-"))
STEPS = 70
MOUNT_POINTS = ("one", "two", "three")
FOLDERS = ("cats", "dogs")
PLACES = [f"{folder}/{number}.jpg" for folder in FOLDERS for number in range(4)]
FILE_SIZE = 8000  # of every file, so that sizes tell nothing

Picture = namedtuple("Picture", "scene edit")
Row = namedtuple("Row", "picture disk")


@dataclasses.dataclass
class Known:
    """What the catalogue should hold."""

    roots: set = dataclasses.field(default_factory=set)
    rows: dict = dataclasses.field(default_factory=dict)  # a Row for each path, as it was last seen
    labels: set = dataclasses.field(default_factory=set)  # (picture, label, source)
    removed: set = dataclasses.field(default_factory=set)  # (picture, label)
    unsure: set = dataclasses.field(default_factory=set)  # pictures that may lack their folder's label
    succeeded: set = dataclasses.field(default_factory=set)  # overwritten by one that has all their labels
    names: dict = dataclasses.field(default_factory=lambda: {name: name for name in (*FOLDERS, "x", "y")})
    guesses: dict = dataclasses.field(default_factory=dict)  # a label for each picture

    def labels_of(self, picture):
        return {(label, source) for owner, label, source in self.labels if owner == picture}

    def give(self, picture, label, source):
        self.labels.add((picture, label, source))
        self.removed.discard((picture, label))

    def rename(self, names):
        self.labels = {(picture, names.get(label, label), source) for picture, label, source in self.labels}
        self.removed = {(picture, names.get(label, label)) for picture, label in self.removed}
        self.names = {first: names.get(name, name) for first, name in self.names.items()}
        self.guesses = {picture: names.get(label, label) for picture, label in self.guesses.items()}


class History:
    """A disk is a folder, which is renamed to plug it in. Each step changes the model too."""

    def __init__(self, case, seed):
        self.case, self.rng = case, random.Random(seed)
        self.folder = case.folder
        self.numbers = itertools.count(1)
        self.disks = {}  # for each, a picture for each place
        self.mounted = {}  # a disk for each mount point
        self.hashes = {}  # the picture of each
        self.known, self.saved = Known(), None
        self.log = []

    def play(self):
        steps = {
            self.write: 5, self.move: 4, self.delete: 3, self.scan: 8, self.add_label: 6,
            self.unplug: 3, self.plug_in: 4, self.copy_disk: 2, self.strange_disk: 2, self.prune: 4,
            self.edit: 2, self.renumber: 2, self.swap_twins: 1, self.rename_label: 1, self.swap_labels: 1,
            self.export_and_import: 1, self.back_up: 1, self.restore: 1, self.attach: 1,
            self.train: 1, self.classify: 2, self.accept: 2, self.undo_accept: 1, self.remove_label: 3,
        }  # fmt: skip
        self.strange_disk(files=6)
        self.scan()
        for step in self.rng.choices(list(steps), steps.values(), k=STEPS):
            self.log.append(step.__name__)
            step()
            self.compare()
        self.case.stipple("check")

    def run(self, *words):
        self.log.append("    " + " ".join(map(str, words)).replace(f"{self.folder}/", ""))
        return self.case.json(*words)

    def choose(self, things):
        return self.rng.choice(sorted(things)) if things else None

    # The disks.

    def home(self, disk):
        return self.folder / next(
            (point for point, its in self.mounted.items() if its == disk), f"away{disk}"
        )

    def in_reach(self):
        return {
            str(self.folder / point / place): Row(picture, disk)
            for point, disk in self.mounted.items()
            for place, picture in self.disks[disk].items()
        }

    def put(self, disk, place, picture, time=None):
        path = self.home(disk) / place
        self.log.append(f"    {picture} to {path.relative_to(self.folder)}, on disk {disk}")
        path.parent.mkdir(parents=True, exist_ok=True)
        image = ImageEnhance.Brightness(pictures.scene(picture.scene, (96, 72)))
        contents = io.BytesIO()
        image.enhance(1 - picture.edit / 2000).save(contents, "JPEG", qtables=[quantisers(picture.edit)])
        path.write_bytes(contents.getvalue().ljust(FILE_SIZE, b"\0"))
        os.utime(path, (time or next(self.numbers),) * 2)
        self.disks[disk][place] = picture

    def new_picture(self):
        return Picture(next(self.numbers), 0)

    def shift(self, disk, place, to_disk, to_place):
        old, new = self.home(disk) / place, self.home(to_disk) / to_place
        self.log.append(f"    {old.relative_to(self.folder)} to {new.relative_to(self.folder)}")
        new.parent.mkdir(exist_ok=True)
        self.disks[to_disk][to_place] = self.disks[disk].pop(place)
        if disk == to_disk:
            old.replace(new)
        else:  # no inode goes from one disk to another
            new.unlink(missing_ok=True)
            shutil.copy2(old, new)
            old.unlink()

    def some_file(self):
        return self.choose([(disk, place) for disk in self.mounted.values() for place in self.disks[disk]])

    def write(self):
        if disk := self.choose(self.mounted.values()):
            seen = self.choose(set(self.hashes.values()))
            self.put(disk, self.choose(PLACES), seen if self.rng.random() < 0.4 else self.new_picture())

    def move(self):
        if file := self.some_file():
            self.shift(*file, self.choose(self.mounted.values()), self.choose(PLACES))

    def delete(self):
        if file := self.some_file():
            disk, place = file
            self.log.append(f"    {place} of disk {disk}")
            (self.home(disk) / place).unlink()
            del self.disks[disk][place]

    def renumber(self):
        if file := self.some_file():
            disk, place = file
            places = [other for other in PLACES if Path(other).parent == Path(place).parent]
            for old, new in reversed(list(itertools.pairwise(places))):
                if old in self.disks[disk]:
                    self.shift(disk, old, disk, new)
            self.put(disk, places[0], self.new_picture())

    def swap_twins(self):
        if disk := self.choose(self.mounted.values()):
            first, second = self.rng.sample(PLACES, 2)
            time = next(self.numbers)
            for place in (first, second):
                self.put(disk, place, self.disks[disk].get(place) or self.new_picture(), time)
            self.scan()
            for old, new in ((first, "spare"), (second, first), ("spare", second)):
                self.shift(disk, old, disk, new)
            self.scan()

    def edit(self):
        if file := self.some_file():
            self.scan()
            disk, place = file
            original = self.disks[disk][place]
            edited = original._replace(edit=next(self.numbers))
            self.put(disk, place, edited)
            self.known.labels |= {(edited, *pair) for pair in self.known.labels_of(original)}
            self.known.removed |= {(edited, label) for its, label in self.known.removed if its == original}
            self.scan(edited)

    def unplug(self):
        if point := self.choose(self.mounted):
            disk = self.mounted.pop(point)
            self.log.append(f"    disk {disk} from {point}")
            (self.folder / point).rename(self.home(disk))
            if self.rng.random() < 0.5:
                (self.folder / point).mkdir()

    def plug_in(self, disk=None):
        disk = disk or self.choose(self.disks.keys() - self.mounted.values())
        free = set(MOUNT_POINTS) - self.mounted.keys()
        if disk and free:
            point = self.choose(free & self.known.roots if self.rng.random() < 0.6 else ()) or self.choose(
                free
            )
            self.log.append(f"    disk {disk} at {point}")
            self.home(disk).rename(self.folder / point)
            self.mounted[point] = disk

    def new_disk(self):
        disk = next(self.numbers)
        self.disks[disk] = {}
        self.home(disk).mkdir()
        return disk

    def strange_disk(self, files=None):
        """With one file or none, it is a bare mount point with something astray in it."""
        disk = self.new_disk()
        (self.home(disk) / "note.txt").touch()
        for place in self.rng.sample(PLACES, files or self.rng.choice([0, 1, 1, 4])):
            self.put(disk, place, self.new_picture())
        self.plug_in(disk)

    def copy_disk(self):
        source, share = self.choose(self.disks), self.rng.choice([0.7, 1])
        disk = self.new_disk()
        for place, picture in self.disks[source].items():
            if self.rng.random() < share:
                (self.home(disk) / place).parent.mkdir(exist_ok=True)
                shutil.copy2(self.home(source) / place, self.home(disk) / place)
                self.disks[disk][place] = picture
        self.log.append(f"    disk {source} to {disk}: {sorted(self.disks[disk])}")
        self.plug_in(disk)

    # The catalogue.

    def catalogued(self):
        """A (picture, state) for each path."""
        rows = self.case.sql("SELECT path, hash, state FROM photos")
        return {path: (self.hashes[digest], state) for path, digest, state in rows}

    def stored(self, columns, table):
        rows = self.case.sql(f"SELECT lower(hex(hash)), {columns} FROM {table} JOIN images ON id = image_id")
        return {(self.hashes[digest], *rest) for digest, *rest in rows}

    def is_on_unplugged_disk(self, path, row):
        place = "/".join(Path(path).parts[-2:])
        return row.disk not in self.mounted.values() and self.disks[row.disk].get(place) == row.picture

    def scan(self, edited=None):
        case, known, found = self.case, self.known, self.in_reach()
        new_roots = sorted(self.mounted.keys() - known.roots)
        if new_roots:
            self.run("index", *new_roots, "--label-from", "folder")
            known.roots.update(new_roots)
        self.run("index")

        present = dict(case.sql("SELECT path, hash FROM photos WHERE state = 'present'"))
        case.assertEqual(present.keys(), found.keys())
        for path, row in found.items():
            case.assertEqual(self.hashes.setdefault(present[path], row.picture), row.picture, path)
        case.assertEqual(len(self.hashes), len(set(self.hashes.values())), "a picture has two hashes")

        now = self.catalogued()
        reached = {row.picture for row in found.values()}
        before, known.rows = known.rows, dict(found)
        # A root that is followed to a copy takes its missing photos along.
        reached |= {now[path][0] for path in now.keys() - before.keys()}
        for path, row in before.items():
            if path in now and path not in found:
                case.assertEqual(now[path][0], row.picture, path)
                known.rows[path] = row
                if self.is_on_unplugged_disk(path, row):
                    case.assertEqual(now[path][1], "offline", path)
            elif path not in found:
                case.assertIn(row.picture, reached, f"{path} left the catalogue, and has not moved")
        for path in now.keys() - known.rows.keys():
            case.assertEqual(now[path][1], "missing", f"{path} was never seen")
            known.rows[path] = Row(now[path][0], self.mounted[Path(path).parts[-3]])
        self.follow_overwrites(before, found, edited)

        self.check_folder_labels(found)

    def follow_overwrites(self, before, found, edited):
        known = self.known
        for path in sorted(before.keys() & found.keys()):
            old, new = before[path].picture, found[path].picture
            if old.scene == new.scene and old in known.unsure:
                known.unsure.add(new)
            if old != new and old.scene == new.scene and new != edited:
                self.allow_carrying(old, new)
        for path in before.keys() & found.keys():
            old, new = before[path].picture, found[path].picture
            names = [{label for label, _ in known.labels_of(picture)} for picture in (old, new)]
            if old != new and (old.scene == new.scene or names[0] <= names[1]):
                known.succeeded.add(old)
        known.succeeded -= {row.picture for row in known.rows.values()}

    def allow_carrying(self, old, new):
        """One version of a picture replaced another by chance. That is an edit, unless it merely moved in."""
        known = self.known
        ours, theirs = known.labels_of(new), known.labels_of(old)
        actual = {tuple(pair) for its, *pair in self.stored("label, source", "image_labels") if its == new}
        self.case.assertLessEqual(actual, ours | theirs)
        self.case.assertLessEqual({pair for pair in ours if (old, pair[0]) not in known.removed}, actual)
        known.labels = {row for row in known.labels if row[0] != new} | {(new, *pair) for pair in actual}
        known.removed = {pair for pair in known.removed if pair[0] != new} | {
            (its, label)
            for its, label in self.stored("label", "removed_labels")
            if its == new and label in known.names.values()
        }

    def check_folder_labels(self, found):
        derived = self.case.sql("SELECT path, label FROM photo_labels WHERE source = 'folder'")
        for path, row in found.items():
            name = self.known.names[Path(path).parent.name]
            labels = [label for its, label in derived if its == path]
            if (row.picture, name) in self.known.removed:
                self.case.assertEqual(labels, [], path)
            elif labels or row.picture not in self.known.unsure:
                self.case.assertEqual(labels, [name], path)

    def compare(self):
        case, known = self.case, self.known
        case.assertEqual(self.stored("label, source", "image_labels"), known.labels)
        case.assertEqual(self.stored("label", "predictions"), set(known.guesses.items()))
        removed = {pair for pair in self.stored("label", "removed_labels") if pair[1] in known.names.values()}
        case.assertEqual(removed, known.removed)
        rows = {path: picture for path, (picture, _) in self.catalogued().items()}
        case.assertEqual(rows, {path: row.picture for path, row in known.rows.items()})
        fileless = {picture for picture, _, _ in known.labels} - set(rows.values())
        unplaced = {picture for picture, _ in self.stored("label", "unplaced_labels")}
        case.assertLessEqual(fileless - known.succeeded, unplaced, "labels are out of sight")
        case.assertLessEqual(unplaced, fileless)

    def prune(self):
        if self.rng.random() < 0.7:
            self.scan()
        known, before = self.known, self.catalogued()
        self.run("prune", "--yes")
        after = self.catalogued()
        for path in before.keys() - after.keys():
            self.case.assertEqual(before[path][1], "missing", path)
            del known.rows[path]
        labelled = {picture for picture, _, _ in known.labels}
        for path, (picture, state) in after.items():
            if state == "missing" and not os.path.exists(path):
                self.case.assertIn(picture, labelled, f"{path} was spared")
        kept = {self.hashes[digest] for digest, in self.case.sql("SELECT lower(hex(hash)) FROM images")}
        known.labels = {row for row in known.labels if row[0] in kept or row[0] not in known.succeeded}
        known.removed = {pair for pair in known.removed if pair[0] in kept}
        known.guesses = {picture: label for picture, label in known.guesses.items() if picture in kept}
        known.succeeded &= kept

    def shown(self):
        """The (picture, label) pairs of photos, from any source."""
        return self.stored("label", "photo_labels")

    def add_label(self):
        if path := self.choose(self.known.rows):
            label = self.choose(self.known.names.values())
            self.run("label", "add", label, path)
            self.known.give(self.known.rows[path].picture, label, "user")

    def remove_label(self):
        if pair := self.choose(self.shown()):
            known, (picture, label) = self.known, pair
            path = self.choose([path for path, row in known.rows.items() if row.picture == picture])
            self.run("label", "remove", label, path)
            known.labels = {row for row in known.labels if row[:2] != pair}
            known.removed.add(pair)
            known.unsure.add(picture)

    def rename_label(self):
        if old := self.choose({label for _, label in self.shown()}):
            new = f"name{next(self.numbers)}"
            self.run("label", "rename", old, new)
            self.known.rename({old: new})

    def swap_labels(self):
        labels = sorted({label for _, label in self.shown()})
        if len(labels) > 1:
            first, second = self.rng.sample(labels, 2)
            for old, new in ((first, "tmp"), (second, first), ("tmp", second)):
                self.run("label", "rename", old, new)
            self.known.rename({first: second, second: first})
            self.case.assertEqual(self.case.sql("SELECT * FROM renamed_labels WHERE old_label = 'tmp'"), [])

    def attach(self):
        known = self.known
        lost = self.choose(self.case.sql("SELECT image_id FROM unplaced_labels"))
        if lost and (path := self.choose(known.rows)):
            self.run("label", "attach", "--from", lost[0], path)
            old = self.hashes[self.case.sql("SELECT lower(hex(hash)) FROM images WHERE id = ?", *lost)[0][0]]
            new = known.rows[path].picture
            known.removed |= {(new, label) for its, label in known.removed if its == old}
            for pair in known.labels_of(old) | known.labels_of(new):
                known.give(new, *pair)
            known.succeeded.add(old)
            known.unsure.add(new)

    def export_and_import(self):
        """The sheet is unchanged but for one new row, and the library may move meanwhile."""
        if not self.shown():
            return
        self.run("export", "csv", "sheet.csv", "--force")
        everything = "SELECT * FROM photo_labels ORDER BY 1, 2, 3, 4"
        before = self.case.sql(everything)
        self.run("import", "csv", "sheet.csv")
        self.case.assertEqual(self.case.sql(everything), before)

        path, label = self.choose(self.known.rows), self.choose(self.known.names.values())
        with open(self.folder / "sheet.csv", "r+", newline="") as sheet:
            csv.DictWriter(sheet, next(csv.reader(sheet.readlines()))).writerow(
                {"path": path, "label": label}
            )
        if (self.known.rows[path].picture, label) not in self.shown():
            self.run("import", "csv", "sheet.csv")
            self.known.give(self.known.rows[path].picture, label, "user")

    def back_up(self):
        self.run("backup", "backup.db", "--force")
        self.saved = copy.deepcopy(self.known)

    def restore(self):
        if self.saved:
            self.run("restore", "backup.db")
            self.known = copy.deepcopy(self.saved)

    def train(self):
        if len({label for _, label in self.shown()}) > 1:
            self.run("train", "--always-name", "--kernel", self.choose(["linear", "nearest"]))
            self.known.guesses = {}

    def classify(self):
        """What is stored is what the model says of the files themselves."""
        self.scan()
        found = self.in_reach()
        if found and self.shown():
            paths = self.rng.sample(sorted(found), min(4, len(found)))
            self.run("classify", "--where", f"path IN ({str(paths)[1:-1]})")
            for path, answer in zip(paths, self.run("classify", *paths)):
                self.known.guesses[found[path].picture] = answer["label"]

    def accept(self):
        if self.known.guesses:
            known, shown = self.known, self.shown()
            in_use = {label for _, label in shown} | {label for _, label, _ in known.labels}
            photos = {row.picture for row in known.rows.values()}
            self.run("accept", "--confidence", 0, "--where", 1)
            for picture, label in known.guesses.items() - shown - known.removed:
                if label in in_use and picture in photos:
                    known.give(picture, label, "accepted")

    def undo_accept(self):
        self.run("accept", "--undo")
        self.known.labels = {row for row in self.known.labels if row[2] != "accepted"}


def quantisers(edit):
    """A table of its own for each edit, so that no two are the same image."""
    return [8 + (edit >> bit & 1) for bit in range(64)]


class RandomHistories(Case):
    def test_the_catalogue_agrees_with_the_model(self):
        scratch = self.folder
        for seed in range(*FIRST, END):
            self.folder = scratch / str(seed)
            self.folder.mkdir()
            self.db = self.folder / "stipple.db"
            history = History(self, seed)
            with self.subTest(seed=seed):
                try:
                    history.play()
                except AssertionError as failure:
                    raise AssertionError("\n".join([*history.log, str(failure)])) from failure
            shutil.rmtree(self.folder)
