"""Adding files: labels, bad files, odd names, and what is left out."""

import os
import shutil

from PIL import Image

from harness import Case


class Adding(Case):
    def test_labels_come_from_a_name_the_folder_or_a_pattern(self):
        self.photo("a/cats/tom_1.jpg")
        self.photo("a/dogs/rex_22.png")
        self.photo("a/dogs/nameless.png")
        counts = self.index(
            "a", "--label", "pet", "--label-from", "folder", "--label-pattern", "^([a-z]+)_[0-9]+"
        )
        self.assertEqual(counts, {"added": 3})
        self.assertEqual(
            self.sql("SELECT label, source, count(*) FROM photo_labels GROUP BY 1, 2"),
            [
                ("cats", "folder", 1),
                ("dogs", "folder", 2),
                ("pet", "user", 3),
                ("rex", "pattern", 1),
                ("tom", "pattern", 1),
            ],
        )

    def test_a_row_describes_its_file(self):
        path = self.photo("a/one.jpg", size=(400, 300))
        self.index("a/../a/")
        self.assertEqual(
            self.sql(
                "SELECT path, folder, state, width, height, bytes, length(hash), length(vector) FROM photos"
            ),
            [(str(path), str(path.parent), "present", 400, 300, path.stat().st_size, 32, 256)],
        )
        for kind, vector in self.sql("SELECT kind, vector FROM descriptors"):
            described = self.json("describe", path, "--descriptor", kind)[0]["vector"]
            self.assertEqual(bytes(value & 255 for value in described), vector)
        self.assertEqual(self.sql("SELECT count(*) FROM descriptors"), [(2,)])

    def test_every_table_and_view_reads_in_a_stock_sqlite(self):
        self.photo("a/one.jpg")
        self.index("a")
        for (name,) in self.sql("SELECT name FROM sqlite_master WHERE type IN ('table', 'view')"):
            self.sql(f"SELECT * FROM {name}")
        self.assertEqual(self.sql("PRAGMA journal_mode"), [("delete",)])
        self.assertEqual(sorted(os.listdir(self.folder)), ["a", "stipple.db"])

    def test_copies_are_one_image(self):
        shutil.copy(self.photo("a/one.jpg"), self.folder / "a/two.jpg")
        self.assertEqual(self.index("a"), {"added": 2})
        self.assertEqual(self.sql("SELECT DISTINCT image_id FROM photos"), [(1,)])

    def test_rows_do_not_depend_on_threads_or_on_bad_neighbours(self):
        good = [self.photo(f"a/{number % 3}/{number:03}.jpg", size=(64, 48)) for number in range(100)]
        query = "SELECT image_id, path, hash, vector FROM photos ORDER BY 1"
        self.index("a", "--db", "clean.db", "--threads", 1)
        for path in good[::7]:
            path.with_suffix(".cut.jpg").write_bytes(path.read_bytes()[:-300])
        self.assertEqual(self.index("a", "--threads", 5), {"added": 100, "problems": 15})
        self.assertEqual(self.sql(query), self.sql(query, db=self.folder / "clean.db"))
        self.assertEqual([row[1] for row in self.sql(query)], sorted(map(str, good)))

    def test_a_bad_file_is_recorded_and_tried_again_when_it_changes(self):
        path = self.photo("a/half.jpg")
        whole = path.read_bytes()
        path.write_bytes(whole[: len(whole) // 2])
        (self.folder / "a/empty.jpg").touch()
        (self.folder / "a/notes.txt").write_text("not a picture")
        self.assertEqual(self.index("a"), {"problems": 2, "ignored": 1})
        problems = self.json("status", "--problems")
        self.assertEqual([os.path.basename(row["path"]) for row in problems], ["empty.jpg", "half.jpg"])
        self.assertRegex(problems[1]["reason"], "cut|truncat")
        self.assertEqual(self.index(), {"problems": 2, "ignored": 1})

        path.write_bytes(whole)
        (self.folder / "a/empty.jpg").unlink()
        self.assertEqual(self.index(), {"added": 1, "ignored": 1})

    def test_content_decides_the_format(self):
        for name, kind in (
            ("a.HEIC", "JPEG"),
            ("b.jpg", "PNG"),
            ("c.JPEG", "JPEG"),
            ("d", "PNG"),
            ("e.jpg", "BMP"),
        ):
            self.photo(f"a/{name}", format=kind)
        self.assertEqual(self.index("a"), {"added": 4, "problems": 1})
        self.assertEqual([cause["format"] for cause in self.json("status")[0]["problem_causes"]], ["bmp"])

    def test_extreme_sizes_and_plain_pictures(self):
        for number, size in enumerate([(1, 1), (1, 5000), (5000, 1), (50, 50)]):
            self.save(f"a/{number}.png", Image.new("RGB", size, (0, 0, 80 * number)))
        self.assertEqual(self.index("a"), {"added": 4})

    def test_links_to_files_are_followed_and_others_recorded(self):
        self.photo("elsewhere/one.jpg")
        self.photo("a/two.jpg")
        os.symlink("../elsewhere/one.jpg", self.folder / "a/link.jpg")
        os.symlink("nowhere", self.folder / "a/dangling.jpg")
        os.symlink(".", self.folder / "a/loop")
        os.mkfifo(self.folder / "a/pipe.jpg")
        self.assertEqual(self.index("a"), {"added": 2, "problems": 2, "ignored": 1})

    def test_clutter_and_globs_are_left_out_and_counted(self):
        for name in (
            "@eaDir/1.jpg",
            "#recycle/2.jpg",
            ".thumbnails/3.jpg",
            "._a.jpg",
            "x/raw/4.jpg",
            "b.png",
            "a.jpg",
        ):
            self.photo(f"a/{name}")
        self.assertEqual(
            self.index("a", "--exclude", "x/raw/", "--exclude", "*.png"), {"added": 1, "excluded": 6}
        )
        self.assertEqual(self.index(), {"unchanged": 1, "excluded": 6})
        self.assertEqual(self.index("a/.thumbnails"), {"added": 1})
        self.assertEqual(self.index("a", "--exclude", ""), {"added": 2, "unchanged": 2, "excluded": 3})

    def test_any_name_opens_again(self):
        names = [
            os.fsdecode(b"caf\xeb.jpg"),
            "two\nlines.jpg",
            'it\'s "so".jpg',
            "-dash.jpg",
            "\uefeb.jpg",
            "100%_.jpg",
        ]
        for seed, name in enumerate(names):
            self.photo(os.fsdecode(b"d\xe9j\xe0/") + name, seed)
        self.assertEqual(self.index(".", "--label-from", "folder"), {"added": 6})
        self.assertEqual(self.index(), {"unchanged": 6})
        for (path,) in self.sql("SELECT path FROM photos"):
            self.assertEqual(self.json("label", "add", "seen", path), [{"changed": 1}])

    def test_a_list_on_standard_input(self):
        for name in ("one.jpg", "two words.jpg", "th\nree.jpg"):
            self.photo(name)
        self.assertEqual(self.index("-", stdin=b"\xef\xbb\xbfone.jpg\r\n\r\ntwo words.jpg"), {"added": 2})
        self.assertEqual(self.index("-", stdin=b"one.jpg\0th\nree.jpg\0"), {"added": 1, "unchanged": 1})
        self.assertEqual(self.index("-", stdin=b""), {})
        self.assertEqual(self.index(), {"unchanged": 3})

    def test_nested_roots_are_scanned_once_and_keep_their_options(self):
        self.photo("a/cats/1.jpg")
        self.photo("a/2.jpg")
        self.index("a/cats", "--label", "cat")
        self.assertEqual(self.index("a/cats", "a", "a"), {"added": 1, "unchanged": 1})
        self.photo("a/cats/3.jpg")
        self.assertEqual(self.index(), {"added": 1, "unchanged": 2})
        self.assertEqual(self.labels(), [("a/cats/1.jpg", "cat"), ("a/cats/3.jpg", "cat")])

    def test_options_apply_to_files_indexed_before(self):
        self.photo("a/cats/1.jpg")
        self.index("a")
        self.index("a", "--label-from", "folder")
        self.index("a")
        self.assertEqual(self.labels(), [("a/cats/1.jpg", "cats")])
        self.index("a", "--label-from", "none")
        self.assertEqual(self.labels(), [])

    def test_mistakes_leave_no_catalogue(self):
        self.photo("a/1.jpg")
        self.assertIn("typo", self.fails("index", "a", "typo"))
        self.assertIn("[0-9]", self.fails("index", "a", "--label-pattern", r"(\d+)", status=2))
        self.assertIn("pattern", self.fails("index", "a", "--label-pattern", "(", status=2))
        self.assertIn("blank", self.fails("index", "a", "--label", " ", status=2))
        self.assertIn("typo", self.fails("index", "a", "--descriptor", "typo"))
        self.assertIn("no JPEG frame", self.fails("learn", "mug", "-", stdin=b"text"))
        self.assertIn("no such catalogue", self.fails("index"))
        self.assertFalse(self.db.exists())

    def test_a_failed_merge_or_import_removes_only_a_catalogue_that_it_made(self):
        self.index(self.photo("1.jpg"), "--db", "other.db")
        self.sql("DROP TABLE thumbnails", db=self.folder / "other.db")
        header = b"{'descr':'<f4','fortran_order':False,'shape':(1,1)}\n"
        not_a_number = b"\0\0\xc0\x7f"
        (self.folder / "a.npy").write_bytes(b"\x93NUMPY\1\0%c\0" % len(header) + header + not_a_number)
        for was_there in (False, True):
            self.assertIn("nothing was merged", self.fails("merge", "other.db"))
            self.assertIn("not a finite", self.fails("import", "npy", "a.npy", "--descriptor", "mine"))
            self.assertEqual(self.db.exists(), was_there)
            self.db.touch()
