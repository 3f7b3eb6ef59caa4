"""Training, on easy and awkward sets of examples."""

from harness import ENVIRONMENT
from taught import KINDS, Taught


class Training(Taught):
    def test_it_reports_what_it_chose_and_repeats_itself(self):
        report = self.teach()
        self.assertEqual((report["classes"], report["examples"], report["validated"]), (4, 32, 32))
        self.assertEqual(report["kernel"], "polynomial")
        self.assertGreater(report["accuracy"], 0.9)
        model = self.sql("SELECT data FROM model_data")
        self.stipple("train", "--threads", 1, env=ENVIRONMENT | {"STIPPLE_CPU": "scalar"})
        self.assertEqual(self.sql("SELECT data FROM model_data"), model)

    def test_options_fix_the_parameters_of_named_models(self):
        self.teach()
        fixed = ["--cost", 2, "--class-weights", "equal", "--whitening", 0]
        for kernel, *more in (["gaussian", "--gamma", 3], ["linear"], ["polynomial", "--degree", 2]):
            report = self.json("train", "--model", kernel, "--kernel", kernel, *fixed, *more)[0]
            self.assertEqual(
                [report[key] for key in ("kernel", "cost", "class_weights", "whitening", "validated")],
                [kernel, 2, "equal", 0, 0],
            )
            self.assertEqual(self.answer("key", "--model", kernel)["label"], "key")
        self.stipple("train", "--model", "linear", "--remove")
        self.assertEqual(
            self.sql("SELECT name FROM models ORDER BY 1"), [("default",), ("gaussian",), ("polynomial",)]
        )
        self.assertEqual(self.sql("SELECT count(*) FROM model_data"), [(3,)])

    def test_a_model_keeps_its_descriptor(self):
        self.teach("--descriptor", "sdpf2+sdpf")
        self.assertEqual(self.candidates("toy")[0], "toy")
        self.assertEqual(self.json("classify", "photos/toy/0.jpg")[0]["nearest"][0]["distance"], 0)

    def test_sdpf_is_whitened_only_on_request(self):
        self.assertEqual(self.teach("--descriptor", "sdpf", views=2)["whitening"], 0)
        self.assertEqual(self.json("train", "--descriptor", "sdpf", "--whitening", 0.3)[0]["whitening"], 0.3)

    def test_lost_and_damaged_thumbnails_stop_nothing(self):
        self.teach(views=3)
        self.sql("UPDATE thumbnails SET jpeg = substr(jpeg, 1, 200) WHERE image_id % 3 = 0")
        self.sql("DELETE FROM thumbnails WHERE image_id % 3 = 1")
        self.stipple("train")
        self.assertEqual(self.candidates("key")[0], "key")

    def test_photos_labels_and_sources_can_be_picked(self):
        self.teach(views=3)
        self.sql("INSERT INTO file_labels SELECT id, 'holiday', 'xmp' FROM files WHERE path LIKE '%/0.jpg'")
        for options, classes, examples in (
            ([], 4, 12),
            (["--where", "path NOT LIKE '%/2.jpg'"], 4, 8),
            (["--labels", "*e*"], 2, 6),
            (["--source", "keywords"], 1, 4),
            (["--source", "Folder, xmp"], 5, 16),
            (["--source", "all"], 5, 16),
        ):
            report = self.json("train", *options)[0]
            self.assertEqual((report["classes"], report["examples"]), (classes, examples), options)
        self.assertIn("pick no labelled photo", self.fails("train", "--labels", "z*"))

    def test_one_example_a_class(self):
        self.teach(views=1)
        self.assertEqual([self.answer(kind)["label"] for kind in KINDS], KINDS)
        self.assertIsNone(self.json("classify", self.photo("scene.jpg"))[0]["label"])

    def test_a_single_class(self):
        self.assertEqual(self.teach(kinds=["cup"])["kernel"], "nearest")
        self.assertEqual(self.answer("cup")["label"], "cup")
        self.assertIsNone(self.json("classify", self.photo("scene.jpg"))[0]["label"])

    def test_small_classes_are_still_predicted(self):
        for kind, views in zip(KINDS, (61, 91, 9, 9)):
            self.things("photos", [kind], views)
        self.teach(views=0)
        self.assertEqual([self.answer(kind)["label"] for kind in KINDS], KINDS)

    def test_the_rarer_of_an_images_labels_is_the_answer(self):
        self.things("photos", KINDS, 6)
        self.index("photos", "--label", "thing", "--label-from", "folder")
        self.assertGreater(self.json("train")[0]["accuracy"], 0.9)
        answer = self.answer("pen")
        self.assertEqual(answer["label"], "pen")
        self.assertEqual(len({example["path"] for example in answer["nearest"]}), 3)

    def test_frames_of_one_capture_never_test_each_other(self):
        self.teach()
        self.sql("UPDATE images SET capture_id = (SELECT folder_id FROM files WHERE image_id = images.id)")
        self.assertEqual(self.json("train")[0]["validated"], 0)
        self.assertEqual(self.answer("cup")["label"], "cup")
        self.assertIsNone(self.json("classify", self.photo("scene.jpg"))[0]["label"])
