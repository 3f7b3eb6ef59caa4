"""What a model was trained on, by a condition or by sources, when it is used later and elsewhere."""

import contextlib
import sqlite3
import unittest

from harness import BUILD, EMULATED, SANITIZED
from taught import KINDS, Taught

NOT_THE_FIRST = "path NOT LIKE '%/0.jpg'"
FUNCTION = f"stipple_distance(vector, vector) = 0 AND {NOT_THE_FIRST}"


class Conditions(Taught):
    def setUp(self):
        super().setUp()
        self.things("photos", KINDS, 3)
        self.index("photos", "--label-from", "folder")
        self.sql(f"CREATE TABLE picks AS SELECT image_id FROM photos WHERE {NOT_THE_FIRST}")

    def train(self, condition):
        self.stipple("train", "--kernel", "nearest", "--where", condition)

    def examples(self, name="stipple.db"):
        return self.sql("SELECT report->>'examples' FROM models", db=self.folder / name)[0][0]

    def assert_learns(self, label, *options):
        self.assertEqual(self.stipple(*options, "learn", label, self.photo(f"{label}.jpg")).stderr, b"")
        self.assertEqual(self.json(*options, "classify", f"{label}.jpg")[0]["label"], label)

    def test_a_model_goes_on_learning(self):
        self.sql("CREATE VIRTUAL TABLE notes USING fts5(text)")
        for number, condition in enumerate(
            (
                "camera IS NOT 'highlight'",
                "path NOT LIKE '%/match/%' /* snippet */",
                "1 IN (SELECT value FROM 'json_each'('[1]'))",
                "image_id NOT IN (SELECT rowid FROM notes WHERE notes MATCH 'blurred')",
                FUNCTION,
            )
        ):
            self.train(condition)
            self.assert_learns(f"new{number}")

    def test_learn_says_when_the_model_leaves_a_capture_out(self):
        for condition in ("image_id IN picks", "camera <> 'highlight' OR image_id IN picks"):
            self.train(condition)
            self.assertIn(b"leaves out 1", self.stipple("learn", "new", self.photo("new.jpg")).stderr)

    def test_one_that_no_longer_runs_keeps_its_examples_and_takes_new_images(self):
        self.train("image_id IN picks")
        self.sql("DROP TABLE picks")
        self.assert_learns("new")
        self.assertEqual(self.json("export", "board", "pi.db")[0]["examples"], 9)
        self.sql("UPDATE descriptor_kinds SET version = -1")
        self.index()
        self.assertEqual(self.examples(), 9)

    def test_merge_board_evaluation_and_upgrade(self):
        self.things("others", ["hat"], 2)
        for number, (condition, merged) in enumerate(
            (
                ("image_id IN picks", 8),
                (FUNCTION, 9),
                (f"image_id IN picks AND {FUNCTION}", 8),
                ("image_id % 3 <> 1", 8),
            )
        ):
            with self.subTest(condition):
                self.train(condition)
                target = f"--db=all{number}.db"
                self.stipple(target, "index", "others", "--label-from", "folder")
                self.assertEqual(self.json(target, "merge", "stipple.db")[0]["models"], 1)
                self.assertEqual(self.examples(f"all{number}.db"), merged)
                self.assert_learns("new", target)
                counts = self.json("export", "board", f"pi{number}.db")
                self.assertEqual(counts, [{"labels": 4, "examples": 8, "trained": False}])
                self.stipple("eval", "--kernel", "nearest", "--always-name", "--test", f"NOT ({condition})")
                self.sql("UPDATE descriptor_kinds SET version = -1")
                self.sql("UPDATE models SET descriptor_stamp = 1")
                self.index()
                self.assertEqual((self.examples(), self.candidates("key")[0]), (8, "key"))

    @unittest.skipIf(SANITIZED or EMULATED, "Python cannot load this build's extension")
    def test_a_host_keeps_its_authorizer_and_its_functions_are_not_called(self):
        self.train("true")
        self.sql("CREATE VIEW indirect AS SELECT noted(1)")
        for condition in ("noted(1)", "1 IN indirect", "upper(path) <> ''"):
            self.sql(
                "UPDATE models SET options = json_set(options, '$.where', ?), label_clock = -1", condition
            )
            calls = []
            with contextlib.closing(sqlite3.connect(self.db)) as host:
                host.enable_load_extension(True)
                host.load_extension(str(BUILD / "stipple_sqlite"))
                host.create_function("noted", 1, calls.append)
                host.create_function("upper", 1, calls.append)
                host.set_authorizer(lambda _, table, *rest: sqlite3.SQLITE_DENY if table == "roots" else 0)
                query = "SELECT stipple_classify(vector) FROM photos WHERE path LIKE '%/pen/0.jpg'"
                self.assertEqual((host.execute(query).fetchall(), calls), ([("pen",)], []))
                self.assertRaises(sqlite3.DatabaseError, host.execute, "SELECT path FROM roots")

    def test_many_labels_are_read_in_slices_to_the_same_effect(self):
        self.sql("INSERT INTO image_labels SELECT id, 'every', 'user' FROM images")
        numbers = "WITH RECURSIVE n(i) AS (SELECT 100 UNION ALL SELECT i + 1 FROM n WHERE i < 31000)"
        self.sql(f"{numbers} INSERT INTO images (id, hash) SELECT i, randomblob(16) FROM n")
        self.things("photos", [*KINDS, "hat"], 4)
        self.index()
        self.train("true")
        model = self.sql("SELECT data FROM model_data"), self.sql("SELECT class, label FROM model_labels")
        self.sql("INSERT INTO image_labels SELECT id, 'idle', 'user' FROM images WHERE format IS NULL")
        self.assertFalse(self.json("status")[0]["models"][0]["stale"])
        self.train("true")
        self.assertEqual(
            (self.sql("SELECT data FROM model_data"), self.sql("SELECT class, label FROM model_labels")),
            model,
        )

    def test_an_unknown_source_is_an_error(self):
        self.sql("INSERT INTO photo_labels (image_id, label, source) VALUES (1, 'rare', 'My Script')")
        for command in ("train", "eval"):
            self.assertRegex(self.fails(command, "--source", "folder,usr"), "'usr'.* user, folder.*My Script")
        self.stipple("train", "--kernel", "nearest", "--source", "Folder, my script,accepted")
        self.assertEqual(self.examples(), 13)
