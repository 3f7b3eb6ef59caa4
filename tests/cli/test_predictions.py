"""Labels that change after training, and predictions that become labels."""

from taught import KINDS, Taught


class ChangingLabels(Taught):
    def test_nearest_examples_answer_before_any_training(self):
        self.things("photos", KINDS, 4)
        self.index("photos", "--label-from", "folder")
        self.assertEqual(self.answer("key")["label"], "key")
        self.assertIsNone(self.json("classify", self.photo("scene.jpg"))[0]["label"])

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
            '"STIPPLE_DISTANCE"/**/(vector, vector)',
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
