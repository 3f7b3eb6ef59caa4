"""Taught things in scenes: `objects`, their corners, and every way to ask for them."""

import json
import math
import re
import shutil

import covers
import scenes
from covers import arrange, cover, pose, room
from harness import Case
from PIL import Image, ImageDraw, ImageEnhance

LEFT, RIGHT, MIDDLE = pose(170, 240, 0.8, -20), pose(480, 230, 0.6, 100, 0.1), pose(330, 250, 0.9, 25, 0.12)
TWO = [("tea", LEFT), ("rice", RIGHT)]


class Scenes(Case):
    def teach(self, *labels):
        for label in labels:
            self.save(f"taught/{label}/front.jpg", cover(label), quality=90)
        self.index("taught", "--label-from", "folder")

    def shoot(self, scene, name="scene.jpg", **options):
        (self.folder / name).write_bytes(scenes.shoot(scene, **options))
        return self.folder / name

    def see(self, scene, *words):
        return self.json("classify", self.shoot(scene), *words)[0]

    def assert_shows(self, answer, things, tolerance=5):
        """`things` are (label, corners), the most prominent first."""
        self.assertEqual([found["label"] for found in answer["objects"]], [label for label, _ in things])
        self.assertEqual(answer["label"], things[0][0] if things else None)
        for found, (_, corners) in zip(answer["objects"], things):
            self.assertLess(max(map(math.dist, found["corners"], corners)), tolerance, (found, corners))
            self.assertTrue(0.5 <= found["confidence"] <= 1)


class Finding(Scenes):
    def setUp(self):
        super().setUp()
        self.teach("tea", "rice", "oats")

    def test_one_picture_teaches_at_once_and_changes_no_other_answer(self):
        scene = arrange(room(1), [("soap", LEFT), ("rice", RIGHT)])
        self.assert_shows(self.see(scene), [("rice", RIGHT)])
        self.stipple("learn", "soap", self.save("soap.png", cover("soap")))
        self.assert_shows(self.see(scene), [("soap", LEFT), ("rice", RIGHT)])
        self.stipple("train")
        self.assert_shows(self.see(scene), [("soap", LEFT), ("rice", RIGHT)])

    def test_learning_a_photo_under_a_second_label_says_so(self):
        path = self.save("soap.png", cover("soap"))
        self.assertNotIn(b"another label", self.stipple("learn", "saop", path).stderr)
        self.assertIn(b"another label", self.stipple("learn", "soap", path).stderr)

    def test_a_second_label_on_one_example_is_no_rival_to_the_first(self):
        self.stipple("learn", "tea", self.save("again.png", cover("tea")))
        self.stipple("learn", "green-tea", "again.png")
        (found,) = self.see(arrange(room(1), [("tea", MIDDLE)]))["objects"]
        self.assertIn(found["label"], ("tea", "green-tea"))
        self.assertGreater(found["confidence"], 0.95)

    def test_any_turn_in_clutter(self):
        things = [
            ("oats", pose(300 + turn // 9, 240, 0.6 + turn / 700, turn, 0.1)) for turn in range(0, 360, 50)
        ]
        paths = [self.shoot(arrange(room(1), [thing]), f"{n}.jpg") for n, thing in enumerate(things)]
        for answer, thing in zip(self.json("classify", *paths), things, strict=True):
            self.assert_shows(answer, [thing])

    def test_clutter_and_untaught_things_give_no_object(self):
        self.assert_shows(self.see(arrange(room(1), [("stranger", MIDDLE)])), [])

    def test_each_instance_is_listed_and_the_text_stays_one_line(self):
        things = [("tea", LEFT), ("tea", RIGHT)]
        self.assert_shows(self.see(arrange(room(1), things)), things)
        text = self.stipple("classify", "scene.jpg", self.shoot(arrange(room(1), TWO[:1]), "one.jpg").name)
        lines = [
            re.sub(r" \(\d+%\)", "", line) for line in text.stdout.decode().splitlines() if line[0] != " "
        ]
        self.assertEqual(lines, ["scene.jpg: tea; also tea", "one.jpg: tea"])

    def test_corners_are_in_the_original_as_displayed(self):
        scene = arrange(room(1), TWO)
        exif = Image.Exif()
        exif[0x0112] = 6
        turned = self.save("turned.jpg", scene.transpose(Image.ROTATE_90), quality=90, exif=exif)
        large = self.save("large.jpg", scene.resize((1920, 1440)), quality=90)
        answers = self.json("classify", turned, large)
        self.assert_shows(answers[0], TWO)
        self.assert_shows(answers[1], [(name, [(3 * x, 3 * y) for x, y in at]) for name, at in TWO], 15)

    def test_a_crop_keeps_the_corners_of_the_whole_picture(self):
        self.assert_shows(self.see(arrange(room(1), TWO), "--crop", "290x330+340+70"), TWO[1:])

    def test_frames_raw_or_not(self):
        scene = arrange(room(1), TWO)
        for words, frame in (
            ([], scenes.shoot(scene)),
            (["--raw=rgb24", "--size=640x480"], scene.tobytes()),
            (["--raw=gray", "--size=640x480"], scene.convert("L").tobytes()),
        ):
            self.assert_shows(self.json("classify", *words, "-", stdin=frame)[0], TWO)

    def test_smoothing_neither_delays_nor_misplaces_objects(self):
        plan = [[("tea", LEFT)]] * 3 + [[("rice", RIGHT)], [], [("tea", MIDDLE)]]
        frames = b"".join(scenes.shoot(arrange(room(1), things)) for things in plan)
        plain, smooth = (self.json("classify", "--smooth", n, "-", stdin=frames) for n in (1, 5))
        self.assertEqual(
            [[found["label"] for found in line["objects"]] for line in plain[3:]], [["rice"], [], ["tea"]]
        )
        self.assertEqual([line["objects"] for line in smooth], [line["objects"] for line in plain])
        self.assertEqual({line["label"] for line in smooth}, {"tea"})

    def test_all_that_is_new_before_a_background_counts_and_nothing_that_stood_in_it(self):
        shelf = arrange(room(1), [("oats", pose(335, 240, 0.5))])
        self.assertEqual(self.see(shelf)["label"], "oats")
        self.stipple("learn", "--background", "scene.jpg")
        empty = self.see(shelf)
        self.assertEqual((empty["empty"], empty["objects"]), (True, []))
        things = [("tea", pose(120, 240, 0.75, -5)), ("rice", pose(530, 240, 0.6, 10))]
        self.assert_shows(self.see(arrange(shelf, things[:1])), things[:1])
        self.assert_shows(self.see(arrange(shelf, things)), things)

    def test_white_margins_are_no_part_of_the_thing(self):
        page = Image.new("RGB", (400, 400), "white")
        page.paste(cover("soap"), (60, 40))
        self.stipple("learn", "soap", self.save("soap.jpg", page, quality=90))
        self.assert_shows(self.see(arrange(room(1), [("soap", MIDDLE)])), [("soap", MIDDLE)], 8)

    def tell_two_flavours_apart(self, size):
        plain = cover("soap").resize(size)
        luma, blue, red = plain.convert("YCbCr").split()
        mint = Image.merge("YCbCr", (luma, red, blue)).convert("RGB")
        for label, picture in (("plain", plain), ("mint", mint)):
            self.stipple("learn", label, self.save(f"{label}.png", picture))
        for first, second in (("plain", "mint"), ("mint", "plain")):
            scene = room(1)
            for label, corners in ((first, LEFT), (second, RIGHT)):
                scene = covers.lay(scene, mint if label == "mint" else plain, corners)
            self.assert_shows(self.see(scene), [(first, LEFT), (second, RIGHT)])

    def test_things_that_differ_only_in_colour(self):
        self.tell_two_flavours_apart((232, 320))

    def test_such_things_in_the_shape_of_a_cameras_frame(self):
        self.tell_two_flavours_apart((240, 320))

    def test_a_grey_night_frame(self):
        night = ImageEnhance.Brightness(arrange(room(1), [("tea", MIDDLE)])).enhance(0.35)
        with Image.open(self.shoot(night, noise=5)) as frame:
            self.assert_shows(
                self.json("classify", self.save("grey.jpg", frame.convert("L")))[0], [("tea", MIDDLE)]
            )


class HeldUp(Scenes):
    def hold(self, label, x, y, degrees, place=1):
        scene = arrange(room(place), [(label, pose(x, y, 0.75, degrees))] if label else [])
        return covers.with_hand(scene, x, y + 125)

    def setUp(self):
        super().setUp()
        for label in ("tea", "rice", "oats"):
            views = [self.hold(label, 290 + 20 * n, 215 + 6 * n, 8 * n - 12) for n in range(4)]
            frames = b"".join(scenes.shoot(view, n) for n, view in enumerate(views))
            self.stipple("learn", label, "-", stdin=frames)

    def test_the_room_and_the_hand_count_for_no_label(self):
        cases = [
            ("rice", self.hold("rice", 360, 200, 20)),
            ("oats", self.hold("oats", 300, 220, -15, place=2)),
            ("tea", arrange(room(2), [("tea", LEFT)])),
            (None, room(1)),
            (None, self.hold("stranger", 320, 220, 0)),
        ]
        paths = [self.shoot(scene, f"{n}.jpg") for n, (_, scene) in enumerate(cases)]
        for command in ("status", "train"):
            self.stipple(command)
            answers = self.json("classify", *paths)
            seen = [(answer["label"], [found["label"] for found in answer["objects"]]) for answer in answers]
            self.assertEqual(seen, [(label, [label] if label else []) for label, _ in cases], command)

    def test_an_empty_hand_names_nothing(self):
        self.assert_shows(self.see(self.hold(None, 320, 220, 0)), [])


class SmallAndPlain(Scenes):
    def test_the_room_is_not_taken_for_a_thing_that_covers_little_of_it(self):
        def hold(colour, n):
            scene = room(1)
            ImageDraw.Draw(scene).ellipse((295 + 3 * n, 215, 340 + 3 * n, 265), fill=colour)
            return scenes.shoot(scene, n)

        for colour in ("olive", "grey", "brown"):
            self.stipple("learn", colour, "-", stdin=b"".join(hold(colour, n) for n in range(6)))
        self.assertEqual(self.see(room(1))["objects"], [])


class SmallBesideLarge(Scenes):
    def test_the_room_that_a_larger_thing_hid_is_no_part_of_a_small_one(self):
        for label, size in (("tea", 0.4), ("rice", 1)):
            views = [arrange(room(1), [(label, pose(305 + 7 * n, 235, size, 3 * n))]) for n in range(5)]
            self.stipple("learn", label, "-", stdin=b"".join(map(scenes.shoot, views)))
        self.assertEqual(self.see(room(1))["objects"], [])
        self.assertEqual(self.see(arrange(room(1), [("tea", pose(250, 200, 0.45))]))["label"], "tea")


class Asking(Scenes):
    def setUp(self):
        super().setUp()
        self.teach("tea", "rice", "oats")
        (self.folder / "card").mkdir()
        self.path = self.shoot(arrange(room(1), TWO), "card/two.jpg")

    def test_a_copy_of_the_catalogue_needs_no_photos_and_no_right_to_write(self):
        expected = self.json("classify", self.path)[0]["objects"]
        board = self.folder / "board"
        board.mkdir()
        shutil.copy(self.db, board)
        shutil.rmtree(self.folder / "taught")
        (board / "stipple.db").chmod(0o444)
        board.chmod(0o555)
        self.addCleanup(board.chmod, 0o755)
        (answer,) = self.json("classify", self.path, cwd=board, unprivileged=True)
        self.assert_shows(answer, TWO)
        self.assertEqual(answer["objects"], expected)

    def test_an_offline_file_is_answered_from_what_is_stored(self):
        things = [("tea", MIDDLE)]
        path = self.shoot(arrange(room(1), things), "card/one.jpg")
        self.index("card")
        (self.folder / "card").rename(self.folder / "unplugged")
        self.assert_shows(self.json("classify", path, "--html", "page.html")[0], things, 10)
        page = (self.folder / "page.html").read_text()
        self.assertRegex(page, r'class="scene"[^>]*><img [^>]*><svg viewBox="0 0 640 480"')

    def test_stored_predictions_agree_with_the_files(self):
        labels = ["oats", "rice", None, "tea"]
        paths = [
            self.shoot(arrange(room(1), [(label or "stranger", MIDDLE)]), f"card/{n}.jpg")
            for n, label in enumerate(labels[:3])
        ]
        self.index("card")
        self.stipple("train")
        self.assertEqual([answer["label"] for answer in self.json("classify", *paths, self.path)], labels)
        self.stipple("classify", "--where", "folder LIKE '%card'")
        stored = self.sql("SELECT label FROM predictions JOIN photos USING (image_id) ORDER BY path")
        self.assertEqual([label for (label,) in stored], labels)

    def test_a_report_outlines_them_and_keeps_labels_as_text(self):
        self.stipple("label", "rename", "rice", "</text><b>{}")
        (answer,) = self.json("classify", self.path, "--html", "page.html")
        page = (self.folder / "page.html").read_text()
        drawn = re.findall(r'<polygon class="outline" points="([^"]*) "', page)
        corners = [json.loads("[[" + points.replace(" ", "],[") + "]]") for points in drawn]
        self.assert_shows(answer, list(zip(["tea", "</text><b>{}"], corners)), 0.2)
        self.assertEqual(re.findall(r"<text [^>]*>([^<]*)<", page), ["tea", "&#60;/text&#62;&#60;b&#62;{}"])
