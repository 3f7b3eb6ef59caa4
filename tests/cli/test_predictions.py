"""Labels that change after training, and predictions that become labels."""

import lzma

from harness import SOURCE
from taught import KINDS, Taught


class ChangingLabels(Taught):
    def test_nearest_examples_answer_before_any_training(self):
        self.things("photos", KINDS, 4)
        self.index("photos", "--label-from", "folder")
        self.assertEqual(self.answer("key")["label"], "key")
        self.assertIsNone(self.json("classify", self.photo("scene.jpg"))[0]["label"])

    def test_a_pattern_finds_labels_however_its_accents_are_composed(self):
        self.teach(views=2)
        self.stipple("label", "rename", "cup", "caf\u00e9")
        self.assertIn(b"2 examples", self.stipple("export", "board", "pi.db", "--label", "cafe\u0301").stdout)
        self.stipple("train", "--labels", "cafe\u0301*")
        self.assertEqual(self.candidates("cup"), ["caf\u00e9"])

    def test_a_new_label_counts_at_once(self):
        self.teach()
        self.assertIsNone(self.answer("hat")["label"])
        self.things("photos", ["hat"], 3)
        self.index()
        self.assertEqual([self.answer(kind)["label"] for kind in ("hat", "cup")], ["hat", "cup"])
        self.assertIsNone(self.json("classify", self.photo("scene.jpg"))[0]["label"])

    def test_a_corrected_label_counts_at_once(self):
        self.teach()
        self.stipple("label", "remove", "cup", "photos/cup/0.jpg")
        self.stipple("label", "add", "key", "photos/cup/0.jpg")
        self.assertEqual(self.json("classify", "photos/cup/0.jpg")[0]["label"], "key")

    def test_a_removed_label_stops_counting(self):
        self.teach()
        self.sql("DELETE FROM photo_labels WHERE label = 'cup'")
        self.assertCountEqual(self.candidates("cup"), KINDS[1:])
        self.assertIsNone(self.answer("cup")["label"])
        self.sql("DELETE FROM photo_labels")
        self.assertEqual(self.candidates("cup"), [])

    def test_an_image_that_loses_its_label_is_no_longer_known(self):
        self.photo("photos/cup/stray.jpg")
        self.teach()
        self.assertEqual(self.json("classify", "photos/cup/stray.jpg")[0]["label"], "cup")
        self.stipple("label", "remove", "cup", "photos/cup/stray.jpg", "photos/cup/0.jpg")
        answers = self.json("classify", "photos/cup/stray.jpg", self.query("cup"))
        self.assertEqual([answer["label"] for answer in answers], [None, "cup"])

    def test_new_labels_count_only_within_the_models_condition(self):
        self.teach("--where", "lower(path) NOT LIKE '%/bag/%'", views=3)
        self.things("photos", ["hat", "bag"], 2)
        self.index()
        self.assertCountEqual(self.candidates("bag"), [*KINDS, "hat"])

    def test_a_stored_condition_that_is_unsafe_or_broken_is_not_run(self):
        self.teach(views=3)
        query = "SELECT stipple_classify(vector) AS label FROM photos WHERE path LIKE '%/pen/0.jpg'"
        for condition in (
            "stipple_classify(vector) = 'cup'",
            '"READFILE"/**/(path) IS NULL',
            "id IN gone",
        ):
            self.sql(
                "UPDATE models SET options = json_set(options, '$.where', ?), label_clock = -1", condition
            )
            self.assertEqual(self.json("sql", query), [{"label": "pen"}])

    def test_renamed_and_merged_labels_take_their_new_names(self):
        self.teach()
        before = self.answer("cup")["candidates"][0]["confidence"]
        self.stipple("label", "rename", "cup", "mug")
        self.assertEqual(self.answer("cup")["candidates"][0], {"label": "mug", "confidence": before})
        self.stipple("label", "rename", "key", "pen")
        self.assertEqual(self.answer("key")["label"], "pen")
        self.assertCountEqual(self.candidates("key"), ["mug", "pen", "toy"])


class Predictions(Taught):
    def setUp(self):
        super().setUp()
        self.teach()
        self.query("cup"), self.query("pen"), self.photo("queries/scene.jpg")
        self.index("queries")
        self.counts = self.json("classify", "--where", "path LIKE '%/queries/%'")[0]

    def new_labels(self):
        return [(name, label) for name, label in self.labels() if name.startswith("queries")]

    def test_they_are_stored_apart_from_labels(self):
        self.assertEqual(self.counts, {"predicted": 3, "named": 2, "unknown": 1, "skipped": 0})
        self.stipple("classify", "--where", "path LIKE '%/queries/%'")
        rows = self.sql("SELECT model, label, confidence > 0.5 FROM predictions ORDER BY image_id")
        self.assertEqual(rows, [("default", "cup", 1), ("default", "pen", 1), ("default", None, 0)])
        self.assertEqual(self.new_labels(), [])
        self.sql("DELETE FROM images")
        self.assertEqual(self.sql("SELECT * FROM predictions"), [])

    def test_accepting_respects_confidence_renames_and_removals(self):
        self.assertEqual(self.json("accept", "--confidence", 1), [{"accepted": 0}])
        self.stipple("label", "rename", "cup", "mug")
        self.assertEqual(self.json("accept", "--confidence", 0), [{"accepted": 2}])
        self.assertEqual(self.new_labels(), [("queries/cup-100.png", "mug"), ("queries/pen-100.png", "pen")])
        self.stipple("label", "remove", "pen", "queries")
        self.assertEqual(self.json("accept", "--confidence", 0), [{"accepted": 0}])

    def test_undoing_is_as_if_they_were_never_accepted(self):
        for _ in range(2):
            self.assertEqual(self.json("accept", "--confidence", 0), [{"accepted": 2}])
            self.assertEqual(self.json("accept", "--undo"), [{"undone": 2}])
            self.assertEqual((self.new_labels(), len(self.labels())), ([], 32))
            self.assertEqual(self.sql("SELECT * FROM removed_labels"), [])

    def test_deleting_them_in_sql_bans_nothing_either(self):
        for _ in range(2):
            self.assertEqual(self.json("accept", "--confidence", 0), [{"accepted": 2}])
            self.stipple("sql", "DELETE FROM photo_labels WHERE source = 'accepted'")

    def test_undoing_chooses_as_accepting_does_after_a_rename_training_and_a_merge(self):
        self.sql("UPDATE predictions SET confidence = iif(label = 'cup', 0.99, 0.6)")
        self.assertEqual(self.json("accept", "--confidence", 0, "--label", "pen"), [{"accepted": 1}])
        self.stipple("accept")
        self.stipple("label", "rename", "cup", "mug")
        self.stipple("train", "--kernel", "nearest")
        self.db.rename(self.folder / "source.db")
        self.stipple("merge", "source.db")
        accepted = self.db.read_bytes()
        for words, left in (
            (["--confidence", 0.9], ["pen"]),
            (["--label", "pen"], ["mug"]),
            (["--model", "other"], ["mug", "pen"]),
            (["--model", "default"], []),
            (["--where", "path LIKE '%/cup-%'"], ["pen"]),
            (["queries/pen-100.png"], ["mug"]),
        ):
            self.db.write_bytes(accepted)
            self.stipple("accept", "--undo", *words)
            self.assertEqual([label for _, label in self.new_labels()], left, words)

    def test_they_go_with_their_model(self):
        for change in (
            lambda: self.stipple("train", "--kernel", "nearest"),
            lambda: (self.sql("UPDATE descriptor_kinds SET version = -1"), self.index()),
            lambda: self.sql("DELETE FROM models"),
            lambda: self.stipple("train", "--kernel", "nearest"),
        ):
            self.stipple("classify", "--where", "true")
            change()
            self.assertEqual(self.sql("SELECT * FROM predictions"), [])

    def test_those_of_format_7_are_accepted_only_if_the_present_model_agrees(self):
        self.db.write_bytes(lzma.decompress((SOURCE / "tests/formats/7.db.xz").read_bytes()))
        self.sql("UPDATE predictions SET label = 'cog', confidence = 1 WHERE label = 'badge'")
        self.assertEqual(self.json("accept", "--confidence", 0), [{"accepted": 2}])
        accepted = self.sql("SELECT path, label FROM photo_labels WHERE source = 'accepted' ORDER BY 1")
        self.assertEqual(accepted, [(f"/fixture/new/{kind}-20.jpg", kind) for kind in ("cog", "medal")])
