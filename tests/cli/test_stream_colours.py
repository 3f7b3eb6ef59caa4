"""The manual's camera commands keep a picture's colours, whatever the source's matrix and range."""

import io
import re
import shlex
import subprocess

from PIL import Image, ImageStat

from harness import SOURCE, Case

LEFT, RIGHT = (40, 200, 60), (235, 25, 30)
MANUAL = (SOURCE / "docs/camera.md").read_text()


class Colours(Case):
    def setUp(self):
        super().setUp()
        picture = Image.new("RGB", (640, 480), LEFT)
        picture.paste(RIGHT, (320, 0, 640, 480))
        self.save("picture.png", picture)

    def ffmpeg(self, *words):
        command = ["ffmpeg", "-y", "-nostdin", "-v", "error", *words]
        return subprocess.check_output(command, cwd=self.folder)

    def assert_true_colours(self, frames, options):
        self.db.unlink(missing_ok=True)
        self.stipple("learn", "flag", *options, stdin=frames)
        seen = Image.open(io.BytesIO(self.sql("SELECT jpeg FROM thumbnails")[0][0]))
        for start, colour in (0.1, LEFT), (0.6, RIGHT):
            half = seen.crop((int(start * seen.width), 0, int((start + 0.3) * seen.width), seen.height))
            errors = [abs(level - true) for level, true in zip(ImageStat.Stat(half).mean, colour)]
            self.assertLess(max(errors), 7, options)

    def test_ffmpeg_on_hd_and_sd_video(self):
        commands = re.findall(r"ffmpeg (.*clip\.mp4.*) \| stipple classify (.*)", MANUAL)
        self.assertEqual(len(commands), 2)
        for matrix, levels in ("bt709", "tv"), ("bt709", "pc"), ("smpte170m", "tv"):
            convert = f"scale=out_color_matrix={matrix}:out_range={levels},format=yuv420p"
            tags = ("-colorspace", matrix, "-color_range", levels)
            self.ffmpeg("-i", "picture.png", "-vf", convert, *tags, "clip.mp4")
            for words, options in commands:
                with self.subTest(matrix=matrix, levels=levels, words=words):
                    self.assert_true_colours(self.ffmpeg(*shlex.split(words)), options.split())

    def test_rpicam_vids_raw_frames_are_full_range(self):
        options = re.search(r"rpicam-vid .*--codec yuv420.* \| stipple classify (.*)", MANUAL)[1]
        frames = self.ffmpeg("-i", "picture.png", "-f", "rawvideo", "-pix_fmt", "yuvj420p", "-")
        self.assert_true_colours(frames, options.split())

    def test_rpicam_vid_is_always_told_to_flush(self):
        texts = [page.read_text() for page in SOURCE.glob("docs/*.md")]
        texts += [self.stipple(command, "--help").stdout.decode() for command in ("learn", "classify")]
        commands = re.findall(r"rpicam-vid .*?-o -", "\n".join(texts))
        self.assertTrue(commands)
        self.assertEqual([command for command in commands if "--flush" not in command], [])
