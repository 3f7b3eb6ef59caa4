"""Vectors in and out as NPY, and rows and models out for LIBSVM."""

import io
import subprocess

import numpy
from harness import Case


class Vectors(Case):
    def load(self, array, names=None, *words, kind="clip", version=None, status=0):
        with open(self.folder / "in.npy", "wb") as file:
            numpy.lib.format.write_array(file, array, version)
        names = [f"row {n}" for n in range(len(array))] if names is None else names
        (self.folder / "names.txt").write_text("".join(f"{name}\r\n" for name in names), "utf-8-sig")
        words = ["import", "npy", "in.npy", "--descriptor", kind, "--names", "names.txt", *words]
        return self.fails(*words) if status else self.json(*words)[0]

    def stored(self, kind="clip", *words):
        return numpy.load(io.BytesIO(self.stipple("export", "npy", "-", "--descriptor", kind, *words).stdout))

    def test_a_model_is_not_used_on_vectors_that_replaced_its_examples(self):
        first, second = numpy.random.default_rng(1).normal(size=(2, 6, 8))
        self.load(first)
        for row in range(6):
            self.stipple("label", "add", row % 2, f"row {row}")
        changes = (
            lambda: self.load(second),
            lambda: self.sql("UPDATE descriptors SET vector = ? WHERE image_id = 1", bytes(32)),
            lambda: (self.sql("DELETE FROM descriptor_kinds WHERE kind = 'clip'"), self.load(second)),
        )
        for change in changes:
            self.load(first)
            self.stipple("train", "--descriptor", "clip")
            self.load(first)
            self.stipple("classify", "row 0")
            change()
            self.assertIn("train it again", self.fails("classify", "row 0"))

    def test_shards_of_one_name_do_not_replace_each_other(self):
        for number in range(2):
            (self.folder / str(number)).mkdir()
            numpy.save(self.folder / f"{number}/part.npy", numpy.eye(3) + number)
        for _ in range(2):
            self.stipple("import", "npy", "0/part.npy", "--descriptor", "clip")
        self.assertIn("--names", self.fails("import", "npy", "1/part.npy", "--descriptor", "clip"))
        numpy.testing.assert_array_equal(self.stored(), numpy.eye(3))

    def test_every_dtype_order_and_layout(self):
        rng = numpy.random.default_rng(1)
        for dtype in "<f2 >f2 <f4 >f4 <f8 >f8 i1 u1 <i2 >i2 >u2 <i4 >u4 <i8 >i8 <u8 ?".split():
            for number, (shape, order) in enumerate([((5, 7), "C"), ((5, 7), "F"), ((5, 2, 3), "F")]):
                values = rng.normal(size=shape) * 10.0 ** rng.integers(-7, 4, shape)
                array = (values if "f" in dtype else rng.integers(-(2**63), 2**63, shape)).astype(
                    dtype, order
                )
                kind = f"{dtype} {number}"
                self.load(array, kind=kind, version=(number + 1, 0))
                wanted = array.reshape(5, -1).astype("f8").astype("i1" if dtype == "i1" else "f4")
                self.assertEqual(self.stored(kind).tobytes(), wanted.tobytes(), kind)
        shapes = self.sql("SELECT DISTINCT version, type, metric FROM descriptor_kinds ORDER BY 2")
        self.assertEqual(shapes, [(0, "float32", "cosine"), (0, "int8", "l2")])

    def test_a_large_array_by_column_starts_a_catalogue(self):
        array = numpy.random.default_rng(2).normal(size=(5000, 130)).astype("f8", "F")
        self.assertEqual(self.load(array)["added"], 5000)
        self.assertTrue((self.stored() == array.astype("f4")).all())
        self.stipple("check")

    def test_they_work_with_similar_sql_and_train(self):
        rng = numpy.random.default_rng(3)
        array = (rng.normal(size=(3, 33)).repeat(10, 0) + rng.normal(size=(30, 33)) / 4).astype("f4")
        self.load(array)
        unit = array / numpy.linalg.norm(array, axis=1, keepdims=True)
        wanted = [f"row {n}" for n in numpy.argsort(-unit @ unit[4])[:6]]
        matches = self.json("similar", "row 4", "--descriptor=clip", "-k5")[0]["matches"]
        self.assertEqual([match["path"] for match in matches], wanted[1:])
        query = f"SELECT path FROM stipple_nearest(x'{array[4].tobytes().hex()}', 6, 'clip')"
        rows = self.json("sql", query + " JOIN photos USING (image_id) ORDER BY distance")
        self.assertEqual([row["path"] for row in rows], wanted)

        table = "name,class\n" + "".join(f"row {n},group {n // 10}\n" for n in range(30) if n % 10)
        self.stipple("import", "csv", "-", stdin=table.encode())
        self.stipple("train", "--descriptor=clip")
        answers = self.json("classify", "row 0", "row 10", "row 20")
        self.assertEqual([a["candidates"][0]["label"] for a in answers], ["group 0", "group 1", "group 2"])

    def test_names_attach_to_photos_now_or_once_they_are_indexed(self):
        paths = [self.photo(f"p/{name}.jpg") for name in "abc"]
        self.index("p")
        later = self.photo("q/d.jpg")
        array = numpy.eye(5, dtype="f4")
        counts = self.load(array, [paths[0], "p/b.jpg", "c.jpg", later, "a"])
        self.assertEqual((counts["attached"], counts["added"]), (3, 2))
        self.stipple("label", "add", "kept", later)
        self.index("q")
        self.index()
        self.assertTrue((self.stored() == array).all())
        self.assertEqual(self.labels(), [("q/d.jpg", "kept")])
        self.assertEqual(self.sql("SELECT path FROM photos WHERE state <> 'present'"), [("a",)])
        self.stipple("check")

    def test_descriptors_go_out_and_come_back(self):
        paths = [self.photo(name) for name in ("p/a.jpg", "p/b\n.jpg", "p/c.jpg")]
        self.photo("p/d.jpg", seed="p/a.jpg")
        self.index("p")
        self.stipple("export", "npy", "out.npy", "--names=out.txt")
        array = numpy.load(self.folder / "out.npy")
        self.assertEqual(array[:3].tolist(), [row["vector"] for row in self.json("describe", *paths)])
        counts = self.json("import", "npy", "out.npy", "--names=out.txt", "--descriptor=mine")[0]
        self.assertEqual((counts["attached"], counts["added"]), (4, 0))
        self.assertTrue((self.stored("mine", "--where=path LIKE '%c.jpg'") == array[2:3]).all())
        self.assertEqual(self.stored("mine", "--where=false").shape, (0, 256))
        self.assertIn("another name", self.load(array, kind="sdpf2", status=1))

    def test_options_and_replacing(self):
        self.load(numpy.array([[1.0, -2.0]]), None, "--type=int8", "--metric=cosine")
        self.load(numpy.array([3, 4]), ["row 0"])
        self.assertEqual(self.stored().tolist(), [[3, 4]])
        self.assertEqual(self.sql("SELECT type, metric FROM descriptor_kinds"), [("int8", "cosine")])
        self.assertIn("0.5", self.load(numpy.array([[1, 0.5]]), status=1))
        self.stipple("import", "npy", self.folder / "in.npy", "--descriptor=other")
        self.assertEqual(self.sql("SELECT path FROM photos ORDER BY 1"), [("in.npy:0",), ("row 0",)])

    def test_bad_input_changes_nothing(self):
        good = numpy.ones((2, 3), "f4")
        self.load(good, ["x", "y"])
        before = self.db.read_bytes()
        cases = [
            (good, ["a"], "1 names"),
            (good, ["name", "a", "b"], "3 names"),
            (good, ["a", "a"], "line 2"),
            (numpy.ones((2, 4)), None, "4 float32"),
            (numpy.array([[1, 2, 3], [4, numpy.nan, 6]], "f4"), None, "[1, 1]"),
            (good.astype("f8") * 1e300, None, "finite"),
            (numpy.ones((1, 70000), "i1"), None, "65536"),
            *[(good.astype(dtype), None, "dtype") for dtype in ("c8", "O", "U3", "f4,f4")],
        ]
        for array, names, cause in cases:
            self.assertIn(cause, self.load(array, names, status=1))
        whole = io.BytesIO()
        numpy.save(whole, good)
        data = whole.getvalue()
        for bad, cause in [(data[:-1], "cut short"), (data * 2, "more"), (b"PK", "NPZ"), (b"", "not an NPY")]:
            (self.folder / "bad.npy").write_bytes(bad)
            self.assertIn(cause, self.fails("import", "npy", "bad.npy", "--descriptor=clip"))
        self.assertEqual(self.db.read_bytes(), before)


class Libsvm(Case):
    def setUp(self):
        super().setUp()
        self.things("p", ["mug", "cog", "key", "pen"], 6)
        self.index("p", "--label-from=folder")

    def lines(self, name):
        return (self.folder / name).read_text().splitlines()

    def predict(self):
        subprocess.run(["svm-predict", "-q", "rows", "model", "answers"], cwd=self.folder, check=True)
        return [self.lines("classes")[int(number) - 1] for number in self.lines("answers")]

    def test_svm_predict_gives_our_first_candidate(self):
        # Strangers fall near the boundaries, where a wrong coefficient would show.
        self.things("strangers", range(40), 1)
        self.index("strangers")
        for kernel in ("polynomial", "gaussian", "linear"):
            self.stipple("train", "--kernel", kernel)
            self.stipple("export", "libsvm", "rows", "--names=names", "--force")
            self.stipple("export", "libsvm-model", "model", "--classes=classes", "--force")
            ours = [
                answer["candidates"][0]["label"] for answer in self.json("classify", *self.lines("names"))
            ]
            self.assertEqual(len(ours), 64)
            self.assertEqual(self.predict(), ours, kernel)
        self.stipple("label", "add", "mug", "strangers/0")
        self.assertIn("train it again", self.fails("export", "libsvm-model", "model", "--force"))

    def test_without_a_model_the_rows_suit_svm_train(self):
        self.assertIn("no SVM", self.fails("export", "libsvm-model", "model"))
        self.stipple("export", "libsvm", "rows", "--classes=classes", "--names=names")
        subprocess.run(["svm-train", "-q", "-t", "0", "rows", "model"], cwd=self.folder, check=True)
        self.assertEqual(self.predict(), [path.split("/")[-2] for path in self.lines("names")])
