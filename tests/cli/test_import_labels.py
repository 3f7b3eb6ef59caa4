"""Labels in from tables as people save them, and out again."""

import csv
import io
import os
import random
import resource
import signal
import unicodedata
from xml.etree import ElementTree

from harness import Case

WANTED = [("p/cats/a.jpg", "café"), ("p/dogs/b.jpg", "big, brown")]


class Library(Case):
    def setUp(self):
        super().setUp()
        for name in ("p/cats/a.jpg", "p/dogs/b.jpg", "p/cats/same.jpg", "p/dogs/same.jpg"):
            self.photo(name)
        self.index("p")

    def write(self, text, name="in.csv"):
        (self.folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return name

    def forget(self):
        self.sql("DELETE FROM image_labels")


class Importing(Library):
    def test_labels_that_look_alike_are_alike(self):
        self.photo("p/Zoe\u0308 /c.jpg")
        self.index("p/Zoe\u0308 ", "--label-from", "folder")
        self.stipple("import", "csv", self.write("path,label\na.jpg,Zoe\u0308\u00a0\u200b\na.jpg,\u00a0\n"))
        self.stipple("import", "jsonl", self.write('{"path": "b.jpg", "label": " Zo\u00eb "}'))
        self.stipple("label", "add", " Zoe\u0308", "p/cats/same.jpg")
        self.assertEqual([label for _, label in self.labels()], ["Zo\u00eb"] * 4)

    def test_lists_from_pandas_and_beside_a_single_label(self):
        table = """path,label,labels\na.jpg,x,"['a, b', ""Jo's""]"\nb.jpg,,[]\nb.jpg,,[old]\n"""
        self.stipple("import", "csv", self.write(table))
        self.assertEqual([label for _, label in self.labels()], ["Jo's", "a, b", "x", "[old]"])

    def test_accents_match_however_they_are_composed(self):
        names = ["p/cafe\u0301/re\u0301sume\u0301.jpg", "p/na\u00efve.jpg"]
        for name in names:
            self.photo(name)
        self.index("p")
        for form in ("NFC", "NFD"):
            for start in ("", "./", f"{self.folder}/"):
                self.forget()
                table = "path,label\n" + "".join(f"{start}{name},x\n" for name in names)
                self.stipple("import", "csv", self.write(unicodedata.normalize(form, table)))
                self.assertEqual(self.labels(), [(name, "x") for name in names])

    def test_tables_as_spreadsheets_save_them(self):
        plain = 'path,label\np/cats/a.jpg,café\np/dogs/b.jpg,"big, brown"\n'
        tabbed = "Path\tLabel\r\na.jpg\tcafé\r\nb.jpg\tbig, brown\r\n"
        tables = [
            plain,
            plain.rstrip(),
            plain.replace("\n", "\r"),
            plain.replace("\n", "\r\n").encode("utf-8-sig"),
            plain.replace("p/", f"{self.folder}/p/"),
            plain.replace("p/", "./"),
            plain.replace("/", "\\"),
            plain.replace(".jpg", ".JPG"),
            plain.replace(".jpg", ""),
            plain.removeprefix("path,label\n"),
            plain + plain,
            tabbed.encode("utf-16"),
            ("\ufeff" + tabbed).encode("utf-16-be"),
            "sep=;\nPhotos, 2024;;\n;;\nNo;LABEL ; File Name;\n1;café;a.jpg;\n;;\n\n2; big, brown ;b.jpg\n",
            'notes,file,class\n"two\nlines",a.jpg,café\n,b.jpg,"big, brown"\n,cats/same.jpg,\n',
        ]
        for table in tables:
            with self.subTest(table):
                self.forget()
                self.stipple("import", "csv", self.write(table))
                self.assertEqual(self.labels(), WANTED)

    def test_lists_and_several_columns(self):
        for table in (
            "file,tags\na.jpg,x; y\n",
            'file,Keywords\na.jpg,"x, y"',
            "file,tag 1,tag 2\na.jpg,x,y",
        ):
            self.forget()
            self.stipple("import", "csv", "-", stdin=table.encode())
            self.assertEqual([label for _, label in self.labels()], ["x", "y"])

    def test_other_headings_and_encodings_are_named(self):
        name = self.write("Datei;Art\na.jpg;café\n".encode("cp1252"))
        self.assertIn("--encoding", self.fails("import", "csv", name))
        self.assertIn("--path-column", self.fails("import", "csv", name, "--encoding=cp1252"))
        self.stipple("import", "csv", name, "--encoding=cp1252", "--path-column=datei", "--label-column=art")
        self.assertEqual(self.labels(), WANTED[:1])

    def test_paths_are_relative_to_the_table(self):
        self.stipple("import", "csv", self.write("path,label\nsame.jpg,x\n../cats/a.jpg,y", "p/dogs/in.csv"))
        self.assertEqual(self.labels(), [("p/cats/a.jpg", "y"), ("p/dogs/same.jpg", "x")])

    def test_unmatched_rows_are_reported_by_line(self):
        name = self.write('path,label,note\na.jpg,café,"1\n2"\n\ngone.jpg,x\nsame.jpg,x\nbirds/b.jpg,x\n')
        message = self.fails("import", "csv", name)
        for part in ("line 5: 'gone.jpg'", "line 6: 'same.jpg' could be", "line 7: 'birds/b.jpg'"):
            self.assertIn(part, message)
        self.assertEqual(self.labels(), [])
        counts = self.json("import", "csv", name, "--skip-unmatched")
        self.assertEqual(counts, [{"matched": 1, "unmatched": 3, "added": 1}])
        self.assertEqual(self.labels(), WANTED[:1])

    def test_a_bad_row_undoes_the_rest(self):
        rows = [b"b.jpg,big, brown", b'b.jpg,"open', b",x", b"b.jpg,\x1b", b"b.jpg,\xe9", b"b.jpg,\0"]
        for row in [*rows, b"b.jpg," + b"x" * 2000, b"x" * 2_000_000, b'"' + b"x\n" * 600_000]:
            message = self.fails("import", "csv", self.write(b"path,label\na.jpg,x\n" + row + b"\n"))
            self.assertIn("in.csv: line 3", message)
            self.assertEqual(self.labels(), [])

    def test_json_lines(self):
        text = '{"Path":"a.jpg","label":"café"}\r\n\n{"file":"b.jpg","labels":["big, brown",7,null]}\n'
        for bad in ("{", "[]", '{"label":"x"}', '{"path":"a.jpg","label":{}}'):
            self.assertIn("line 4", self.fails("import", "jsonl", self.write(text + bad)))
        self.assertIn("--label-column", self.fails("import", "jsonl", self.write('{"path":"a.jpg","x":1}')))
        self.assertEqual(self.labels(), [])
        self.stipple("import", "jsonl", self.write(text.encode("utf-8-sig")))
        self.assertEqual(self.labels(), sorted([*WANTED, ("p/dogs/b.jpg", "7")]))

    def test_wrong_usage(self):
        for words in (["csv"], ["xlsx", "a"], ["csv", "a", "--names=b"], ["npy", "a"]):
            self.fails("import", *words, status=2)


class Exporting(Library):
    def test_any_labels_come_back_and_none_is_a_formula(self):
        for name in ("p/two\nlines\r.jpg", os.fsdecode(b"p/\xeb.jpg"), 'p/;="q",\\.jpg'):
            self.photo(name, seed=ascii(name))
        self.index("p")
        rng = random.Random(1)
        labels = {"".join(rng.choices("aé=+-@'\",; \\#", k=rng.randint(1, 5))) for _ in range(300)}
        values = [(rng.randint(1, 7), label) for label in sorted(labels) if label.strip()]
        rows = ",".join("(?, ?)" for _ in values)
        self.sql(f"INSERT INTO photo_labels (image_id, label) VALUES {rows}", *sum(values, ()))
        before = self.labels()
        for kind in ("csv", "tsv", "jsonl"):
            self.stipple("export", kind, "out", "--force")
            self.forget()
            self.stipple("import", kind, "out")
            self.assertEqual(self.labels(), before)
        text = self.stipple("export", "csv", "-").stdout.decode()
        for separator in ",;":
            for row in csv.reader(io.StringIO(text, newline=""), delimiter=separator):
                self.assertFalse([cell for cell in row if cell.lstrip().startswith(tuple("=+-@"))])

    def test_where_and_unlabelled(self):
        self.stipple("label", "add", "x", "p/cats/a.jpg", "p/dogs/b.jpg")
        words = ["export", "jsonl", "-", "--where", "path LIKE '%cats%'"]
        ((path, digest),) = self.sql("SELECT path, hash FROM photos WHERE path LIKE '%/a.jpg'")
        self.assertEqual(self.json(*words), [{"path": path, "labels": ["x"], "stipple_hash": digest}])
        self.assertEqual([row["labels"] for row in self.json(*words, "--unlabelled")], [["x"], []])

    def test_nothing_precious_is_overwritten(self):
        self.photo("unindexed.png")
        self.stipple("backup", "other.db")
        (self.folder / "link.csv").symlink_to("p/cats/a.jpg")
        os.link(self.db, self.folder / "hard.csv")
        for name in ("stipple.db", "hard.csv", "other.db", "p/cats/a.jpg", "link.csv", "unindexed.png"):
            before = (self.folder / name).read_bytes()
            self.assertIn(name, self.fails("export", "csv", name, "--force"))
            self.assertIn(name, self.fails("export", "npy", "out.npy", "--names", name, "--force"))
            self.assertEqual((self.folder / name).read_bytes(), before)
        self.fails("export", "csv", "stipple.db-journal")
        self.fails("export", "npy", "out.npy", "--names", "./out.npy")
        self.assertFalse((self.folder / "out.npy").exists())

    def test_a_failure_leaves_the_old_file(self):
        def fill_disk():
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (50, 50))

        self.write("old", "out.csv")
        self.fails("export", "csv", "out.csv", "--force", "--where", "nonsense(")
        message = self.fails("export", "csv", "out.csv", "--force", "--unlabelled", preexec_fn=fill_disk)
        self.assertIn("out.csv: cannot be written", message)
        self.assertEqual((self.folder / "out.csv").read_text(), "old")
        self.assertEqual(sorted(os.listdir(self.folder)), ["out.csv", "p", "stipple.db"])

    def test_sidecars_never_replace_a_file(self):
        label = "<b> & é ]]>"
        self.stipple("label", "add", label, "p/cats", "p/dogs/b.jpg")
        self.write("theirs", "p/dogs/b.jpg.xmp")
        (self.folder / "p/cats/same.jpg").unlink()
        self.assertEqual(self.json("export", "xmp"), [{"exported": 1, "existing": 1, "absent": 1}])
        self.assertEqual((self.folder / "p/dogs/b.jpg.xmp").read_text(), "theirs")
        self.stipple("--db=new.db", "index", "p/cats")
        found = self.sql("SELECT label, source FROM photo_labels", db=self.folder / "new.db")
        self.assertEqual(found, [(label, "sidecar")])

        self.assertEqual(self.json("export", "xmp", "out", "--lightroom")[0]["exported"], 3)
        tree = ElementTree.parse(f"{self.folder}/out{self.folder}/p/dogs/b.xmp")
        self.assertEqual([item.text for item in tree.iterfind(".//{*}li")], [label])
