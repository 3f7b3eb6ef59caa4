"""Editing labels, by command and in SQL."""

import shutil
import sqlite3

import test_rescan


class Labels(test_rescan.Library):
    def counts(self, *words):
        return {row["label"]: row["photos"] for row in self.json("label", "list", *words)}

    def rescan_afresh(self):
        for path in self.disk.rglob("*.jpg"):
            path.touch()
        self.index()

    def test_add_by_folder_and_by_condition(self):
        self.assertEqual(self.json("label", "add", "loud", "disk/dogs"), [{"changed": 2}])
        self.stipple("label", "add", "o'brien; --", "--where", "path LIKE '%tom.jpg' -- a comment")
        self.assertEqual(self.counts(), {"cats": 1, "dogs": 2, "loud": 2, "mine": 1, "o'brien; --": 1})
        self.assertEqual(self.counts(self.rex), {"dogs": 1, "loud": 1})

    def test_an_edit_applies_whole_or_not_at_all(self):
        self.assertIn("typo.jpg", self.fails("label", "add", "x", self.rex, "typo.jpg"))
        self.fails("label", "add", "x", status=2)
        self.assertEqual(self.json("label", "add", "x", "-"), [{"changed": 0}])
        for label in ("", "two\nlines", "x" * 1025):
            self.assertIn("label", self.fails("label", "add", label, self.rex))
        self.assertEqual(self.labels(), self.first_labels)

    def test_a_label_is_found_by_the_spelling_that_gave_it(self):
        typed = " cafe\u0301"
        self.stipple("label", "add", typed, self.rex)
        self.assertEqual(len(self.json("similar", self.tom, "--label", typed)[0]["matches"]), 1)
        self.assertEqual(self.json("label", "remove", typed, self.rex), [{"changed": 1}])
        self.sql("INSERT INTO photo_labels (path, label) VALUES (?, ?)", str(self.rex), typed)
        self.assertEqual(self.json("label", "remove", typed.strip(), self.rex), [{"changed": 1}])
        self.assertIn("blank", self.fails("label", "add", "\u00a0", self.rex))

    def test_a_picture_in_place_of_the_label_is_refused(self):
        for command in (["label", "add"], ["learn"]):
            self.assertIn("label first", self.fails(*command, self.rex, self.tom, status=2))
        self.assertEqual(self.labels(), self.first_labels)

    def test_a_condition_can_only_read(self):
        for condition in (
            "1; DELETE FROM files",
            "1) UNION SELECT 1, (1",
            "1 LIMIT 1",
            "no_column",
            "path = ?",
            "",
        ):
            self.assertIn("condition", self.fails("label", "add", "x", "--where", condition))
        self.assertEqual(self.labels(), self.first_labels)

    def test_a_misspelt_column_in_double_quotes_is_not_text(self):
        condition = "\"stat\" <> 'present'"
        for words in (
            ["label", "add", "x", "--where", condition],
            ["sql", f"DELETE FROM photos WHERE {condition}"],
        ):
            self.assertRegex(self.fails(*words), 'no such column: "?stat.*single.quotes')
        self.assertEqual(self.labels(), self.first_labels)

    def test_sql_takes_the_same_labels_as_the_command(self):
        for label in (None, "", "  ", "two\nlines", "a\0b", "\x7f", "x" * 1025, b"blob"):
            with self.assertRaisesRegex(sqlite3.IntegrityError, "a label must"):
                self.sql("INSERT INTO photo_labels (path, label) VALUES (?, ?)", str(self.rex), label)
        self.sql("INSERT INTO photo_labels (path, label) VALUES (?, '[é] *-*')", str(self.rex))
        self.assertEqual(self.counts(self.rex), {"dogs": 1, "[é] *-*": 1})

    def test_sql_removes_a_label_from_every_copy_at_once(self):
        shutil.copy(self.rex, self.disk / "dogs/copy.jpg")
        self.index()
        self.sql("DELETE FROM photo_labels WHERE path LIKE '%/copy.jpg'")
        self.assertEqual(self.counts(self.rex), {})

    def test_an_update_in_sql_holds_for_later_scans(self):
        self.sql("UPDATE photo_labels SET label = iif(label = 'cats', label, upper(label))")
        for change in ("label = NULL", "image_id = 99", "label = iif(label = 'cats', 'MINE', 'cats')"):
            with self.assertRaises(sqlite3.IntegrityError):
                self.sql(f"UPDATE photo_labels SET {change}")
        self.rescan_afresh()
        self.assertEqual(self.counts(), {"cats": 1, "DOGS": 2, "MINE": 1})

    def test_a_removed_label_stays_removed_until_it_is_added(self):
        self.index("disk", "--label", "pet")
        self.stipple("label", "remove", "dogs", self.rex)
        self.stipple("label", "remove", "pet", self.rex)
        self.rescan_afresh()
        self.assertEqual(self.counts(self.rex), {})
        self.stipple("label", "add", "dogs", self.rex)
        self.assertEqual(self.counts(self.rex), {"dogs": 1})

    def test_a_rename_holds_for_later_scans(self):
        self.index("disk", "--label", "pet")
        self.stipple("label", "remove", "dogs", self.rex)
        for old, new in (
            ("dogs", "hounds"),
            ("hounds", "canines"),
            ("pet", "animal"),
            ("cats", "x"),
            ("x", "cats"),
        ):
            self.stipple("label", "rename", old, new)
        self.photo("disk/dogs/spot.jpg")
        self.rescan_afresh()
        self.assertEqual(self.counts(), {"animal": 4, "canines": 2, "cats": 1, "mine": 1})
        self.assertIn("no photo", self.fails("label", "rename", "dogs", "x"))

    def test_a_rename_of_some_photos(self):
        self.stipple("label", "rename", "dogs", "wolves", self.rex, self.tom)
        self.rescan_afresh()
        self.assertEqual(self.counts(), {"cats": 1, "dogs": 1, "mine": 1, "wolves": 1})

    def test_deleting_the_labels_of_one_source_leaves_the_others(self):
        self.stipple("label", "add", "cats", self.tom)
        self.sql("DELETE FROM photo_labels WHERE source = 'user'")
        self.rescan_afresh()
        self.assertEqual(self.counts(), {"cats": 1, "dogs": 2})

    def test_a_condition_on_label_is_told_how_to_put_it(self):
        self.assertIn("FROM photo_labels", self.fails("label", "list", "--where", "label = 'cats'"))

    def test_insert_and_delete_on_the_view(self):
        self.sql("INSERT INTO photo_labels (path, label) VALUES (?, 'by path')", str(self.rex))
        self.sql("INSERT INTO photo_labels (image_id, label) SELECT image_id, 'by id' FROM photos")
        self.sql("DELETE FROM photo_labels WHERE label IN ('dogs', 'mine')")
        self.rescan_afresh()
        self.assertEqual(self.counts(), {"by id": 3, "by path": 1, "cats": 1})
        for values in ("('typo.jpg', 'x')", f"('{self.rex}', '')", f"('{self.rex}', NULL)"):
            with self.assertRaises(sqlite3.IntegrityError):
                self.sql(f"INSERT INTO photo_labels (path, label) VALUES {values}")
