"""`classify -` on what ffmpeg and cameras write."""

import io
import json
import signal
import subprocess
import time

import pictures
from harness import Case

NAMES = ["a", "b", "c"]


def jpeg(name, size=(320, 240), **options):
    pictures.scene(name, size).save(data := io.BytesIO(), "JPEG", **options)
    return data.getvalue()


class Streams(Case):
    def setUp(self):
        super().setUp()
        for number, name in enumerate(NAMES):
            self.stipple("learn", name, self.photo(f"{number}.png", name, (320, 240)))

    def ffmpeg(self, *words):
        command = ["ffmpeg", "-v", "error", "-i", self.folder / "%d.png", *words, "-"]
        return subprocess.run(command, check=True, capture_output=True, stdin=subprocess.DEVNULL).stdout

    def see(self, frames, *words):
        return [(line["frame"], line["label"]) for line in self.json("classify", *words, "-", stdin=frames)]

    def test_mjpeg_from_ffmpeg(self):
        for words in (
            ["-f", "mjpeg"],
            ["-f", "mpjpeg", "-pix_fmt", "yuvj422p"],
            ["-f", "avi", "-c", "mjpeg"],
        ):
            self.assertEqual(self.see(self.ffmpeg("-q", "3", *words)), list(enumerate(NAMES)), words)

    def test_raw_frames_from_ffmpeg(self):
        layouts = ("rgb24", "bgr24", "yuv420p", "yuvj420p", "nv12", "yuyv422")
        for layout, size in zip(layouts * 2, ["640x480"] * 6 + ["201x151"] * 6):
            frames = self.ffmpeg("-f", "rawvideo", "-pix_fmt", layout, "-s", size)
            answers = self.see(frames + frames[:99], "--raw", layout, "--size", size)
            self.assertEqual(answers, list(enumerate(NAMES)), (layout, size))

    def test_frames_with_a_thumbnail_or_without_huffman_tables(self):
        bare = jpeg("b")
        bare = bare[: bare.index(b"\xff\xc4")] + bare[bare.index(b"\xff\xda") :]
        with_thumbnail = jpeg("a", exif=b"Exif\0\0" + jpeg("c", (80, 60)))
        self.assertEqual(self.see(with_thumbnail + bare + with_thumbnail), [(0, "a"), (1, "b"), (2, "a")])

    def test_a_damaged_frame_costs_only_itself(self):
        frames = jpeg("c")[999:] + jpeg("a") + jpeg("b")[:3000] + jpeg("c") + jpeg("b")[:60] + jpeg("a")
        self.assertEqual(self.see(frames + jpeg("b")[:3000]), [(0, "a"), (2, "c"), (4, "a")])
        self.assertIn(b"skipped frame 1: ", self.stipple("classify", "-", stdin=frames).stderr)

    def test_other_input_is_refused_with_its_cause(self):
        causes = {
            b"": "before any frame",
            b"words" * 99: "--codec mjpeg",
            b"\0\0\0\1\x67" + jpeg("a"): "H.264",
            (self.folder / "0.png").read_bytes(): "png",
            jpeg("a")[:999]: "no frame could be read",
        }
        for frames, cause in causes.items():
            self.assertIn(cause, self.fails("classify", "-", stdin=frames))
        self.assertIn("limit", self.fails("classify", "--raw=rgb", "--size=60000x60000", "-"))
        for words in (["--raw=rgb"], ["--size=4x4"], ["--raw=rgb", "--size=4"], ["--smooth=0"]):
            self.fails("classify", *words, "-", status=2)

    def test_smoothing_outvotes_a_stray_frame(self):
        frames = b"".join(map(jpeg, "aabaacccc"))
        self.assertEqual("".join(label for _, label in self.see(frames, "--smooth", 3)), "aaaaaaccc")

    def test_each_frame_is_answered_at_once_and_with_what_was_learnt_meanwhile(self):
        with self.start("classify", "--json", "-", bufsize=0) as watcher:

            def ask():
                watcher.stdin.write(jpeg("d"))
                return json.loads(watcher.stdout.readline())["label"]

            self.assertNotEqual(ask(), "d")
            self.stipple("learn", "d", "-", stdin=jpeg("d"))
            time.sleep(0.3)
            self.assertEqual(ask(), "d")

    def frames_answered_by_a_stalled_reader(self, *words):
        """Its output is not read until the pipe has long been full."""
        (self.folder / "frames").write_bytes(jpeg("a", (64, 48)) * 400)
        with subprocess.Popen(["cat", self.folder / "frames"], stdout=subprocess.PIPE) as source:
            with self.start("classify", "--json", *words, "-", stdin=source.stdout) as watcher:
                time.sleep(1)
                return [json.loads(line)["frame"] for line in watcher.stdout]

    def test_a_finite_pipe_loses_nothing_and_a_live_one_its_stale_frames(self):
        self.assertEqual(self.frames_answered_by_a_stalled_reader(), list(range(400)))
        live = self.frames_answered_by_a_stalled_reader("--live")
        self.assertLess(len(live), 400)
        self.assertEqual(live[-1], 399)

    def test_a_closed_output_ends_it(self):
        with self.start("classify", "-", bufsize=0) as watcher:
            watcher.stdout.close()
            watcher.stdin.write(jpeg("a"))
            self.assertIn(watcher.wait(60), (1, -signal.SIGPIPE))
