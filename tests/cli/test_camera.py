"""Learning from a fixed camera, and finding objects before its background."""

import contextlib
import io
import json
import random
import signal
import time

import numpy
from PIL import Image, ImageFilter, ImageOps

import pictures
import scenes
from harness import Case

TABLE = pictures.scene("table", scenes.SIZE)
KINDS = ("mug", "key", "pen")


def posed(kind, view, background=TABLE, box=None):
    photo = pictures.thing(kind, view)
    box = box or scenes.random_box(random.Random(f"{kind} {view}"), shares=(0.4, 0.7))
    return scenes.place(background, photo, box, scenes.silhouette(photo))


def film(pictures_, **options):
    return b"".join(scenes.shoot(picture, seed, **options) for seed, picture in enumerate(pictures_))


class Camera(Case):
    def learn(self, *words, frames, **options):
        return self.json("learn", *words, "-", stdin=frames, **options)[0]

    def teach(self, background=TABLE):
        self.learn("--background", frames=film([background] * 3))
        for kind in KINDS:
            self.learn(kind, frames=film(posed(kind, view, background) for view in range(8)))

    def see(self, frames, *words):
        lines = self.json("classify", *words, "-", stdin=frames)
        return ["empty" if line.get("empty") else line["label"] for line in lines]

    def write(self, name, picture):
        (self.folder / name).write_bytes(scenes.shoot(picture))
        return name


class Scenes(Camera):
    def test_objects_are_named_wherever_they_stand_and_an_empty_scene_is_not(self):
        self.teach()
        frames = film([posed("key", 20), TABLE, posed("mug", 21), posed("pen", 22)], gain=0.8)
        self.assertEqual(self.see(frames), ["key", "empty", "mug", "pen"])
        self.stipple("train")
        self.assertEqual(self.see(frames), ["key", "empty", "mug", "pen"])
        self.assertIn(b"frame 1: nothing there\n", self.stipple("classify", "-", stdin=frames).stdout)
        self.stipple("check")

    def test_objects_taught_from_their_own_photos_are_named_in_a_scene(self):
        self.things("own", KINDS, 8)
        self.index("own", "--label-from", "folder")
        self.stipple("train")
        self.learn("--background", frames=film([TABLE]))
        frames = film(posed(kind, 20) for kind in (*KINDS, "stranger"))
        self.assertEqual(self.see(frames), [*KINDS, None])

    def test_a_capture_of_another_thing_leaves_the_answers_as_they_were(self):
        self.things("own", KINDS, 2)
        self.index("own", "--label-from", "folder")
        self.stipple("train")
        self.learn("--background", frames=film([TABLE]))
        frames = film(
            posed(kind, view).filter(ImageFilter.GaussianBlur(2)) for kind in KINDS for view in range(20, 24)
        )
        before = self.json("classify", "-", stdin=frames)
        self.learn("toy", frames=film(posed("toy", view) for view in range(4)))
        for old, new in zip(before, self.json("classify", "-", stdin=frames), strict=True):
            self.assertAlmostEqual(
                old["candidates"][0]["confidence"], new["candidates"][0]["confidence"], delta=0.05
            )

    def test_light_and_shade_leave_a_scene_empty(self):
        self.teach()
        down, across = numpy.mgrid[0:480, 0:640][..., None] / 640
        shadow = 1 - 0.3 * numpy.exp(-((across - 0.5) ** 2 + (down - 0.4) ** 2) / 0.02)
        lights = [0.4, 1.5, (1.15, 1, 0.85), 0.75 + 0.4 * across, shadow]
        frames = b"".join(scenes.shoot(TABLE, gain=light, noise=6, quality=50) for light in lights)
        self.assertEqual(self.see(frames), ["empty"] * 5)

    def test_a_nudged_camera_is_followed(self):
        self.teach()
        rng = random.Random(1)
        shifts = [(rng.randint(-16, 16), rng.randint(-16, 16)) for _ in range(12)] + [(2, 2), (0, -3)]
        self.assertEqual(self.see(film(scenes.nudge(TABLE, *shift) for shift in shifts)), ["empty"] * 14)
        key = posed("key", 20, box=(200, 120, 240))
        still, moved = self.json("classify", "-", stdin=film([key, scenes.nudge(key, 14, -10)]))
        self.assertEqual(moved["label"], "key")
        self.assertAlmostEqual(moved["box"]["x"] - still["box"]["x"], 14, delta=4)
        self.assertAlmostEqual(moved["box"]["y"] - still["box"]["y"], -10, delta=4)

    def test_a_part_of_the_backgrounds_colour_leaves_no_hole(self):
        white = Image.new("RGB", scenes.SIZE, (235, 235, 235))
        self.learn("--background", frames=film([white]))
        glow = ImageOps.colorize(Image.radial_gradient("L"), (235, 235, 235), (235, 90, 90), blackpoint=40)
        self.learn("lamp", frames=film([scenes.place(white, glow, (160, 80, 320))]))
        ((thumbnail,),) = self.sql("SELECT jpeg FROM thumbnails")
        self.assertGreater(min(Image.open(io.BytesIO(thumbnail)).getpixel((64, 64))), 200)

    def test_a_grey_object_on_a_white_table_is_no_shadow(self):
        white = Image.new("RGB", scenes.SIZE, (235, 235, 235))
        self.teach(white)
        grey = scenes.place(white, Image.new("RGB", (8, 8), (180, 180, 180)), (200, 100, 160))
        box = self.json("classify", self.write("grey.jpg", grey))[0]["box"]
        for name, expected in {"x": 200, "y": 100, "width": 160, "height": 160}.items():
            self.assertAlmostEqual(box[name], expected, delta=8)

    def test_files_are_learnt_and_classified_as_frames_are(self):
        self.stipple("learn", "--background", self.write("table.jpg", TABLE))
        for kind in KINDS:
            names = [self.write(f"{kind}{view}.jpg", posed(kind, view)) for view in range(8)]
            counts = self.json("learn", kind, "table.jpg", *names)[0]
            self.assertEqual((counts["learnt"], counts["empty"]), (8, 1))
        key, table = self.json("classify", self.write("q.jpg", posed("key", 20)), "table.jpg")
        self.assertEqual((key["label"], "empty" in key), ("key", False))
        self.assertEqual((table["label"], table["empty"], table["candidates"]), (None, True, []))

    def test_a_photo_of_somewhere_else_is_answered_as_before(self):
        for name in "ab":
            self.stipple("learn", name, self.photo(f"{name}.jpg", size=scenes.SIZE))
        queries = ["a.jpg", *(self.photo(f"{number}.jpg", size=scenes.SIZE) for number in range(8))]
        before = self.json("classify", *queries)
        self.learn("--background", frames=film([TABLE]))
        self.assertEqual(self.json("classify", *queries), before)

    def test_each_place_keeps_its_latest_background(self):
        self.teach()
        shelf, cluttered = pictures.scene("shelf", scenes.SIZE), posed("key", 20)
        self.stipple("learn", "--background", self.write("a.jpg", shelf), self.write("b.jpg", cluttered))
        self.assertEqual(self.see(film([cluttered, shelf])), ["empty", "empty"])
        self.learn("--background", frames=film([TABLE, TABLE, posed("pen", 1), shelf, TABLE]))
        self.assertEqual(self.see(film([cluttered, TABLE, posed("mug", 21, shelf)])), ["key", "empty", "mug"])
        self.assertNotIn("empty", self.see(film([TABLE]), "--no-background"))
        self.assertEqual(self.json("learn", "--forget-background"), [{"forgotten": 2}])
        self.assertNotIn("empty", self.see(film([TABLE])))

    def test_a_crop_leaves_out_the_rest(self):
        for kind in KINDS:
            self.stipple("learn", kind, *self.things("own", [kind], 6))
        both = scenes.place(TABLE, pictures.thing("mug", 1), (0, 120, 240))
        frames = film([scenes.place(both, pictures.thing("pen", 1), (400, 0, 240))])
        for crop in ("240x240+400+0", "400,0,240,240", "240:240:400:0", "0.625, 0, 0.375, 0.5"):
            self.assertEqual(self.see(frames, "--crop", crop), ["pen"])
        self.assertEqual(
            self.json("classify", "--crop=0,120,240,240", self.write("q.jpg", both))[0]["label"], "mug"
        )
        self.assertIn("does not fit", self.fails("classify", "--crop", "400,0,241,240", "-", stdin=frames))
        for crop in ("1,2,3", "0x0+1+1", "-1,0,5,5", "1..2,0,5,5"):
            self.assertIn("--crop takes", self.fails("classify", "--crop", crop, "q.jpg", status=2))
        self.learn("--background", frames=film([TABLE]))
        self.assertEqual(self.see(film([both]), "--crop", "320x480+320+0"), ["empty"])

    def test_a_damaged_background_is_reported(self):
        self.teach()
        self.sql("UPDATE backgrounds SET width = 400")
        self.assertIn("background is damaged", self.fails("classify", "-", stdin=film([TABLE])))


class Learning(Camera):
    def test_warm_up_repeats_and_damage_are_skipped(self):
        views = [posed("mug", view) for view in range(6)]
        warm_up = b"".join(scenes.shoot(views[0], gain=gain) for gain in (0, 0.2, 0.5, (0.7, 1, 0.7), 1.6))
        broken = scenes.shoot(views[1])[:9000]
        counts = self.learn("mug", frames=warm_up + film(views) + broken + film(views[::-1]))
        expected = {"learnt": 6, "warm_up": 5, "repeated": 6, "empty": 0, "unreadable": 1}
        self.assertEqual(counts, expected | {"label": "mug", "capture_id": 1})
        self.assertEqual(self.sql("SELECT capture_id, count(*) FROM photos GROUP BY 1"), [(1, 6)])
        self.assertEqual(self.sql("SELECT id, label FROM captures"), [(1, "mug")])

    def test_it_stops_at_the_count(self):
        frames = film(posed("mug", view) for view in range(6))
        self.assertEqual(self.learn("mug", "--frames", 4, frames=frames)["learnt"], 4)
        self.assertEqual(len(self.labels()), 4)

    def test_a_still_scene_ends_at_the_time_limit(self):
        frames = [scenes.shoot(posed("mug", 1), seed) for seed in range(5)]
        with self.start("learn", "--json", "mug", "--seconds", "0.5", "-", bufsize=0) as learner:
            with contextlib.suppress(BrokenPipeError):
                while learner.poll() is None:
                    learner.stdin.write(random.choice(frames))
                    time.sleep(0.02)
            self.assertEqual((learner.wait(), json.load(learner.stdout)["learnt"]), (0, 1))

    def test_a_kill_loses_only_the_last_batch_and_an_interrupt_nothing(self):
        for stop, expected in ((signal.SIGKILL, 32), (signal.SIGINT, 45)):
            self.learn("first", frames=film([TABLE]))
            with self.start("learn", stop.name, "--seconds", "0", "--every-frame", "-") as learner:
                for number in range(45):
                    pictures.scene(number).save(jpeg := io.BytesIO(), "JPEG")
                    learner.stdin.write(jpeg.getvalue())
                learner.stdin.flush()
                query = "SELECT count(*) FROM photo_labels WHERE label = ?"
                while learner.poll() is None and self.sql(query, stop.name) == [(0,)]:
                    time.sleep(0.02)
                learner.send_signal(stop)
                learner.wait()
            self.assertEqual(self.sql(query, stop.name), [(expected,)])
            self.stipple("check")

    def test_nothing_to_learn_is_a_failure_with_its_cause(self):
        self.assertIn("black", self.fails("learn", "mug", "-", stdin=film([TABLE], gain=0)))
        self.learn("--background", frames=film([TABLE]))
        self.assertIn("only the background", self.fails("learn", "mug", "-", stdin=film([TABLE])))
        self.assertEqual(self.sql("SELECT count(*) FROM captures"), [(0,)])

    def test_files_and_folders_count_at_once_and_a_bad_one_stops_nothing(self):
        self.things("own", KINDS, 4)
        (self.folder / "bad.jpg").write_bytes(b"text")
        self.stipple("learn", "mug", "own/mug")
        self.stipple("learn", "key", "own/key")
        self.stipple("train")
        message = self.fails("learn", "pen", "bad.jpg", "own/pen/0.jpg", "absent.jpg")
        self.assertRegex(message, "(?s)bad.jpg: .*absent.jpg: no such file")
        self.assertEqual(len(self.labels()), 9)
        self.assertEqual(self.json("classify", "own/pen/0.jpg")[0]["label"], "pen")

    def test_a_bad_file_in_a_folder_is_named(self):
        self.things("own", ["mug"], 2)
        (self.folder / "own/mug/bad.jpg").write_bytes(b"text")
        (self.folder / "own/mug/notes.txt").write_bytes(b"text")
        message = self.fails("learn", "mug", "own")
        self.assertEqual((message.count("bad.jpg"), message.count("notes.txt")), (1, 0))
        self.assertEqual(len(self.labels()), 2)

    def test_wrong_usage_makes_no_catalogue(self):
        for words in (["mug"], [" ", "-"], ["mug", "-", "a.jpg"], ["mug", "--frames=3", "a.jpg"]):
            self.fails("learn", *words, status=2)
        self.assertIn("absent.jpg", self.fails("learn", "mug", "absent.jpg"))
        self.assertFalse(self.db.exists())
