"""A catalogue of each format, as write_fixture.py stored it, opens whole without its photos."""

import contextlib
import lzma
import sqlite3
import unittest
from pathlib import Path

import pictures
from harness import BUILD, EMULATED, SANITIZED, Case

HERE = Path(__file__).parent
KINDS = ("badge", "cog", "medal")


class Fixtures(Case):
    def test_the_present_format_has_one(self):
        self.index(self.photo("one.jpg"))
        self.assertTrue((HERE / f"{self.sql('PRAGMA user_version')[0][0]}.db.xz").exists())

    def each_fixture(self, path):
        """Writes each at `path` in turn, and gives its contents."""
        for fixture in sorted(HERE.glob("*.db.xz")):
            contents = lzma.decompress(fixture.read_bytes())
            path.unlink(missing_ok=True)
            path.write_bytes(contents)
            yield fixture.name, contents

    def test_labels_neighbours_and_predictions(self):
        for name, _ in self.each_fixture(self.db):
            with self.subTest(name):
                self.assertEqual(self.index(), {"offline": 18})
                self.stipple("check")
                self.assert_labels()
                self.assert_answers()
                predicted = self.sql(
                    "SELECT path, label FROM predictions JOIN photos USING (image_id) ORDER BY 1"
                )
                self.assertEqual(predicted, [(f"/fixture/new/{kind}-20.jpg", kind) for kind in KINDS])

    def test_on_read_only_storage(self):
        card = self.folder / "card"
        card.mkdir()
        self.addCleanup(card.chmod, 0o700)
        old = card / "old.db"
        for name, contents in self.each_fixture(old):
            old.chmod(0o444)
            card.chmod(0o555)
            with self.subTest(name):
                self.stipple("check", "--db", old, unprivileged=True)
                self.assert_answers("--db", old, unprivileged=True)
                self.assertEqual(self.json("label", "unplaced", "--db", old, unprivileged=True), [])
                refusal = self.fails("label", "add", "x", "--all", "--db", old, unprivileged=True)
                self.assertRegex(refusal, r"old\.db.*read-only")
                self.assertEqual(old.read_bytes(), contents)
            card.chmod(0o700)

    def test_as_the_source_of_a_merge(self):
        old = self.folder / "old.db"
        for name, contents in self.each_fixture(old):
            with self.subTest(name):
                self.db.unlink(missing_ok=True)
                self.stipple("merge", old)
                self.assertEqual(old.read_bytes(), contents)
                self.stipple("check")
                self.assert_labels()
                self.assert_answers()

    @unittest.skipIf(SANITIZED or EMULATED, "this Python cannot load that extension")
    def test_through_the_extension_with_no_upgrade(self):
        for name, contents in self.each_fixture(self.db):
            with self.subTest(name), contextlib.closing(sqlite3.connect(self.db)) as host:
                host.enable_load_extension(True)
                host.load_extension(str(BUILD / "stipple_sqlite"))
                for kind in KINDS:
                    answer = host.execute(
                        "SELECT stipple_classify(stipple_describe(:file)), path"
                        " FROM stipple_nearest(stipple_describe(:file), 1) JOIN photos USING (image_id)",
                        {"file": self.query(kind).read_bytes()},
                    )
                    self.assertEqual(answer.fetchall(), [(kind, f"/fixture/new/{kind}-20.jpg")])
                self.assertEqual(self.db.read_bytes(), contents)

    def test_files_that_format_7_hashed_in_another_way_are_read_again(self):
        """Each file's row names one of the fixture's images, and so has a hash that is not the file's."""
        self.db.write_bytes(lzma.decompress((HERE / "7.db.xz").read_bytes()))
        self.sql("INSERT INTO roots (path, is_named) VALUES (?, 1)", str(self.folder / "photos"))
        (folder,) = self.sql(
            "INSERT INTO folders (path) VALUES (?) RETURNING id", str(self.folder / "photos")
        )[0]
        formats = ["heic", "heif", "avif", "webp", "raw", "raw", "png"]
        for image, format in enumerate(formats, 1):
            path = self.photo(f"photos/{image}.jpg")
            marks = path.stat()
            self.sql("UPDATE images SET format = ? WHERE id = ?", format, image)
            self.sql("INSERT INTO image_labels VALUES (?, ?, 'user')", image, f"label {image}")
            if image == 6:
                self.sql("DELETE FROM files WHERE image_id = ?", image)
            self.sql(
                "INSERT INTO files (path, folder_id, image_id, state, bytes, modified, inode)"
                " VALUES (?, ?, ?, 'present', ?, ?, ?)",
                *(str(path), folder, image, marks.st_size, marks.st_mtime_ns, marks.st_ino),
            )
        (self.folder / "photos/4.jpg").rename(self.folder / "photos/moved.jpg")
        self.assertEqual(self.index("photos"), {"added": 1, "changed": 4, "unchanged": 2, "missing": 1})
        self.assertEqual(self.index("photos"), {"unchanged": 7, "missing": 1})
        self.assertIn(("photos/moved.jpg", "label 4"), self.labels())
        self.assertLessEqual({(f"photos/{n}.jpg", f"label {n}") for n in range(1, 8)}, set(self.labels()))

    def test_rows_of_format_7_are_given_their_origins(self):
        self.db.write_bytes(lzma.decompress((HERE / "7.db.xz").read_bytes()))
        self.sql("INSERT OR IGNORE INTO folders (path) VALUES ('')")
        self.sql("INSERT INTO images (id, hash) VALUES (100, zeroblob(16))")
        ((prefix,),) = self.sql("SELECT lower(hex(substr(hash, 1, 6))) FROM images WHERE id = 1")
        rows = {
            "capture-1-0123456789ab": (1, "frame"),
            f"merged:{prefix}:/a.jpg": (1, "conflict"),
            "row-1": (100, "vector"),
            "capture-2-0123456789ab": (100, "vector"),
            f"merged:{prefix}:/b.jpg": (100, "vector"),
            "/elsewhere/a.jpg": (100, "file"),
        }
        for path, (image, _) in rows.items():
            self.sql(
                "INSERT INTO files (path, folder_id, image_id, state)"
                " SELECT ?, id, ?, 'offline' FROM folders WHERE path = ''",
                *(path, image),
            )
        origins = "SELECT path, origin FROM photos WHERE path NOT GLOB '/fixture/*'"
        expected = {path: origin for path, (_, origin) in rows.items()}
        self.stipple("status")
        self.assertEqual(dict(self.sql(origins)), expected)
        self.assertEqual(self.sql("SELECT count(*) FROM photos WHERE origin = 'file'"), [(19,)])

        merged = self.folder / "merged.db"
        self.stipple("merge", self.db, "--db", merged)
        self.assertEqual(dict(self.sql(origins, db=merged)), expected)

    def query(self, kind):
        return self.save("query.jpg", pictures.thing(kind, 20, 128), quality=90)

    def assert_labels(self):
        labels = [(f"/fixture/taught/{kind}/{kind}-{view}.jpg", kind) for kind in KINDS for view in range(5)]
        self.assertEqual(
            self.labels(), sorted([*labels[:-1], ("/fixture/taught/cog/cog-0.jpg", "favourite")])
        )
        self.assertEqual(self.sql("SELECT label FROM removed_labels"), [("medal",)])

    def assert_answers(self, *words, **options):
        self.assertFalse(self.json("status", *words, **options)[0]["models"][0]["stale"])
        for kind in KINDS:
            query = self.query(kind)
            self.assertEqual(self.json("classify", query, *words, **options)[0]["label"], kind)
            matches = self.json("similar", query, "-k", 6, *words, **options)[0]["matches"]
            nearest = [Path(match["path"]).stem for match in matches]
            self.assertEqual(nearest[0], f"{kind}-20")
            self.assertEqual({name.partition("-")[0] for name in nearest}, {kind})
