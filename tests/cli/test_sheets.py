"""Exports that come back, names that could mislead, files in the way, and pipes that stall."""

import io
import json
import os
import select
import shutil
from xml.etree import ElementTree

import numpy
from harness import Case

FORMATS = ("csv", "tsv", "jsonl")


class Library(Case):
    def setUp(self):
        super().setUp()
        self.things("p", ["cup", "key"], 2)
        self.index("p", "--label-from", "folder")

    def write(self, name, text):
        (self.folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return name

    def given(self):
        rows = self.sql("SELECT path, label FROM photo_labels WHERE source = 'user' ORDER BY 1, 2")
        return [(path.removeprefix(f"{self.folder}/"), label) for path, label in rows]

    def sheet(self, kind, name, label):
        """An export in which one photo's label is changed to another."""
        lines = self.stipple("export", kind, "-").stdout.decode().splitlines(keepends=True)
        old = {"csv": ",{},", "tsv": "\t{}\t", "jsonl": '["{}"]'}[kind]
        edited = (
            line.replace(old.format("cup"), old.format(label)) if name in line else line for line in lines
        )
        return self.write(f"sheet.{kind}", "".join(edited))


class RoundTrips(Library):
    def test_an_unchanged_sheet_changes_nothing_and_fills_a_fresh_catalogue(self):
        self.sql("INSERT INTO image_labels VALUES (1, 'guess', 'accepted'), (2, 'Zoe\u0308', 'accepted')")
        before = self.db.read_bytes()
        for kind in FORMATS:
            self.stipple("export", kind, kind)
            self.assertEqual(self.json("import", kind, kind)[0]["added"], 0)
            self.assertEqual(self.db.read_bytes(), before)
        (self.folder / "p").rename(self.folder / "moved")
        for kind in FORMATS:
            self.db.unlink()
            self.index("moved")
            self.assertEqual(self.json("import", kind, kind)[0]["added"], 6)
            self.assertIn(("moved/key/1.jpg", "key"), self.given())

    def test_an_edit_comes_in_after_the_library_moves(self):
        sheets = [self.sheet(kind, "cup/1.jpg", kind) for kind in FORMATS]
        (self.folder / "p").rename(self.folder / "q")
        self.stipple("relocate", "p", "q")
        for kind, sheet in zip(FORMATS, sheets):
            self.assertEqual(self.stipple("import", kind, sheet).stderr, b"")
        self.assertEqual(self.given(), [("q/cup/1.jpg", kind) for kind in sorted(FORMATS)])

    def test_labels_follow_renumbered_pictures_and_never_land_on_a_new_one(self):
        sheets = [self.sheet(kind, "cup/1.jpg", kind) for kind in FORMATS]
        cup = self.folder / "p/cup"
        (cup / "1.jpg").rename(cup / "2.jpg")
        self.photo("p/cup/1.jpg")
        self.index("p")
        for kind, sheet in zip(FORMATS, sheets):
            self.assertIn(b"is now another picture", self.stipple("import", kind, sheet).stderr)
        self.assertEqual(self.given(), [("p/cup/2.jpg", kind) for kind in sorted(FORMATS)])
        (cup / "2.jpg").unlink()
        self.sql("DELETE FROM photos WHERE path LIKE '%/2.jpg'")
        for kind, sheet in zip(FORMATS, sheets):
            self.assertIn("1.jpg' has changed since the export", self.fails("import", kind, sheet))
        self.assertEqual(self.given(), [])

    def test_rows_that_a_person_adds_or_picks_out(self):
        shutil.copy(self.folder / "p/cup/0.jpg", self.folder / "p/key/copy.jpg")
        self.index("p")
        text = self.stipple("export", "csv", "-").stdout.decode()
        self.assertIn(
            "'brown'", self.fails("import", "csv", self.write("s", text + "key/0.jpg,big, brown\n"))
        )
        self.stipple("import", "csv", self.write("s", text + "key/0.jpg,big,1.2E+31\ncopy.jpg,cup\n"))
        self.stipple("import", "csv", self.write("s", text.splitlines()[2].replace(",cup,", ",picked,")))
        wanted = [("p/cup/1.jpg", "picked"), ("p/key/0.jpg", "big"), ("p/key/copy.jpg", "cup")]
        self.assertEqual(self.given(), [("p/cup/0.jpg", "cup"), *wanted])

    def test_a_sidecar_is_xml_whatever_the_label(self):
        for label in ("char(97, 65535, 65534, 65533)", "char(98, 1, 8)", "CAST(x'63ffeda080' AS TEXT)"):
            self.sql(f"INSERT INTO image_labels VALUES (1, {label}, 'user')")
        self.stipple("export", "xmp")
        trees = map(ElementTree.parse, self.folder.rglob("*.xmp"))
        self.assertIn("a" + "\ufffd" * 3, [item.text for tree in trees for item in tree.iterfind(".//{*}li")])


class OldSheets(Library):
    def export(self):
        for kind in FORMATS:
            self.stipple("export", kind, kind)

    def assert_left_out(self, label):
        for kind in FORMATS:
            self.assertIn(f"has lost the label '{label}'", self.stipple("import", kind, kind).stderr.decode())
            self.assertEqual(self.given(), [])

    def move(self, old, new):
        (self.folder / old).rename(self.folder / new)
        self.index()

    def test_a_photo_that_moved_keeps_its_new_folders_label_alone(self):
        self.export()
        sheet = self.sheet("csv", "cup/1.jpg", "mine")
        self.move("p/cup/1.jpg", "p/key/2.jpg")
        self.assert_left_out("cup")
        self.stipple("import", "csv", sheet)
        self.assertEqual(self.given(), [("p/key/2.jpg", "mine")])
        self.stipple("import", "csv", self.write("again.csv", "path,label,stipple_hash\np/key/2.jpg,cup,\n"))
        self.assertIn(("p/key/2.jpg", "cup"), self.given())

    def test_a_renamed_folder_whose_label_had_a_rule(self):
        self.stipple("label", "rename", "cup", "mug")
        self.export()
        self.move("p/cup", "p/jug")
        self.assert_left_out("mug")

    def test_a_renamed_label(self):
        self.stipple("label", "rename", "cup", "mug")
        self.export()
        self.stipple("label", "rename", "mug", "jug")
        self.assert_left_out("mug")

    def test_a_removed_label(self):
        self.export()
        self.stipple("label", "remove", "cup", "p/cup/0.jpg")
        self.assert_left_out("cup")

    def test_a_label_from_the_old_file_name(self):
        self.photo("q/cat_on_mat.jpg")
        self.index("q", "--label-pattern", "^([a-z]+)_")
        self.export()
        sheet = self.write("edited.csv", (self.folder / "csv").read_text().replace(",cat,", ",mat,"))
        self.move("q/cat_on_mat.jpg", "q/dog_on_mat.jpg")
        self.assert_left_out("cat")
        self.move("q/dog_on_mat.jpg", "q/cat_on_mat.jpg")
        self.stipple("import", "csv", sheet)
        self.assertEqual(self.given(), [("q/cat_on_mat.jpg", "mat")])


class Namesakes(Library):
    def test_a_file_that_is_not_indexed_is_taken_for_no_other(self):
        self.photo("p/cup/IMG_1.jpg")
        self.index("p")
        self.photo("card/IMG_1.jpg")
        numpy.save(self.folder / "v.npy", numpy.ones((1, 4)))
        for name in ("IMG_1.jpg", "./IMG_1.jpg", "img_1.JPG", "IMG_1"):
            for folder in (self.folder, self.folder / "p/cup"):
                sheet = self.folder / self.write("card/s.csv", f"path,label\n{name},x\n")
                self.assertIn("not indexed", self.fails("--db", self.db, "import", "csv", sheet, cwd=folder))
        names = self.write("card/names", "IMG_1.jpg\n")
        message = self.fails("import", "npy", "v.npy", "--descriptor=v", "--names", names)
        self.assertIn("line 1: 'IMG_1.jpg' is not indexed", message)
        self.assertEqual(self.given(), [])

        (self.folder / "card/IMG_1.jpg").unlink()
        (self.folder / "card/IMG_1.jpg").symlink_to("../p/cup/IMG_1.jpg")
        self.stipple("import", "csv", sheet)
        self.assertEqual(self.given(), [("p/cup/IMG_1.jpg", "x")])


class FilesInTheWay(Library):
    def test_only_force_replaces_a_file_and_nothing_replaces_a_video(self):
        self.stipple("train")
        commands = [["export", kind] for kind in (*FORMATS, "npy", "libsvm", "libsvm-model", "board")]
        commands += [["export", "npy", "-", "--names"], ["export", "libsvm", "-", "--classes"], ["backup"]]
        commands += [["dupes", "--html"], ["describe", "p/cup/0.jpg", "--explain"]]
        videos = [b"\0\0\0\x18ftypmp42", b"\x1a\x45\xdf\xa3", b"RIFF\0\0\0\0AVI ", (b"G" + bytes(187)) * 3]
        for number, words in enumerate(commands):
            self.write("out", "filled in")
            refusal = self.stipple(*words, "out", status=1)
            self.assertEqual((refusal.stdout, b"--force" in refusal.stderr), (b"", True))
            self.assertEqual((self.folder / "out").read_text(), "filled in")
            self.stipple(*words, "out", "--force")
            self.assertNotEqual((self.folder / "out").read_bytes(), b"filled in")
            self.write("out", videos[number % len(videos)])
            self.assertIn("video", self.fails(*words, "out", "--force"))

    def test_a_report_replaces_an_earlier_one_and_an_export_an_empty_file(self):
        for words in (["dupes", "--html"], ["describe", "p/cup/0.jpg", "--explain"]) * 2:
            self.stipple(*words, words[0])
        self.stipple("export", "csv", self.write("out", ""))
        self.fails("export", "csv", "out")


class Pipes(Library):
    def assert_free(self):
        self.stipple("label", "add", "meanwhile", "p/cup/0.jpg")

    def test_an_import_waits_with_no_lock(self):
        array = io.BytesIO()
        numpy.save(array, numpy.ones((4000, 64)))
        names = self.write("names", "".join(f"row {row}\n" for row in range(4000)))
        inputs = [
            (["csv", "-"], b"path,label\n" + b"cup/1.jpg,x\n" * 20000),
            (["jsonl", "/dev/stdin"], b'{"path": "cup/1.jpg", "label": "y"}\n' * 9000),
            (["npy", "-", "--descriptor=v", "--names", names], array.getvalue()),
        ]
        for words, data in inputs:
            with self.start("import", *words) as process:
                process.stdin.write(data[:-5])
                process.stdin.flush()
                self.assert_free()
                process.communicate(data[-5:])
            self.assertEqual(process.returncode, 0)
        self.assertEqual(self.given()[1:], [("p/cup/1.jpg", "x"), ("p/cup/1.jpg", "y")])

    def test_an_export_waits_with_no_lock_and_leaves_out_what_goes_meanwhile(self):
        values = numpy.arange(3000 * 4, dtype="f4").reshape(-1, 4) + 1
        numpy.save(self.folder / "v.npy", values)
        self.write("names", "".join(f"{'long ' * 60}{row}\n" for row in range(3000)))
        self.stipple("import", "npy", "v.npy", "--descriptor=v", "--names=names")
        os.mkfifo(self.folder / "fifo")
        words = ["--json", "export", "npy", "out.npy", "--descriptor=v", "--names=fifo"]
        with self.start(*words) as process, open(self.folder / "fifo") as fifo:
            select.select([fifo], [], [])
            self.assert_free()
            self.sql("DELETE FROM photos WHERE path LIKE '% 2900'")
            rows = [int(line.split()[-1]) for line in fifo]
            self.assertEqual(json.load(process.stdout), {"exported": 2999})
        self.assertTrue(numpy.array_equal(numpy.load(self.folder / "out.npy"), values[rows]))
        piped = self.stipple("export", "npy", "-", "--descriptor=v").stdout
        self.assertEqual(piped, (self.folder / "out.npy").read_bytes())
