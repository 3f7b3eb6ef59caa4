"""
Repeats the experiments of the two papers, and prints the tables of docs/papers.md.

    papers.py DATA [--seed N] [TABLE...]

DATA is laid out as docs/figures.md says. The table `stages` needs the build's target bench_stages.
"""

import argparse
import contextlib
import os
import random
import sqlite3
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

from floors import BUILD, Trial, degrees, objects, per_cent, photos

HISTOGRAM = "colour-histogram"

# Each paper's classifier, with fixed parameters, so that only the descriptors differ.
PLAIN = ("--cost", "10", "--whitening", "0", "--always-name")
CUBIC = ("--kernel", "polynomial", "--degree", "3", "--gamma", "1", *PLAIN)
GAUSSIAN = ("--kernel", "gaussian", "--gamma", "0.5", *PLAIN)


def print_table(heading, rows):
    print(f"| {' | '.join(heading)} |\n|---|{'--:|' * (len(heading) - 1)}")
    for row in rows:
        print(f"| {' | '.join(cell if isinstance(cell, str) else f'{cell:.1f}' for cell in row)} |")
    print(flush=True)


def colour_histogram(path):
    """16 hues x 4 saturations x 4 values, square-rooted and scaled as stipple's descriptors are."""
    with Image.open(path) as image:
        hue, saturation, value = np.asarray(image.convert("RGB").convert("HSV")).reshape(-1, 3).T
    counts = np.bincount(hue & 0xF0 | saturation >> 6 << 2 | value >> 6, minlength=256)
    return np.rint(256 * np.sqrt(counts / counts.sum())).clip(0, 127).astype("i1").tobytes()


class Experiment(Trial):
    """A catalogue whose vocabularies are learnt from the taught pictures alone."""

    def __init__(self, scratch, taught, kinds):
        super().__init__(scratch)
        self.add(taught, "--descriptor", kinds)
        self.sql("INSERT INTO descriptor_kinds VALUES (NULL, ?, 0, 'int8', 256, 'l2')", [(HISTOGRAM,)])
        # As if the catalogue were large already, so that the test pictures do not renew the words.
        self.sql("UPDATE vocabularies SET image_count = ?", [(1 << 30,)])

    @contextlib.contextmanager
    def connection(self):
        with contextlib.closing(sqlite3.connect(self.folder / "stipple.db")) as connection, connection:
            yield connection

    def sql(self, statement, rows):
        with self.connection() as connection:
            connection.executemany(statement, rows)

    def add(self, paths, *options):
        self.ask("index", *options, paths=paths)

    def label(self, paths, labels):
        self.sql("INSERT INTO photo_labels (path, label) VALUES (?, ?)", zip(map(str, paths), labels))

    def edit(self, paths, change):
        """Catalogued copies, as JPEG of the quality that the originals have."""
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        for path in paths:
            with Image.open(path) as image:
                change(image).save(folder / path.name, quality=95)
        self.add([folder])
        return [folder / path.name for path in paths]

    def add_histograms(self):
        with self.connection() as connection:
            lacking = connection.execute(
                "SELECT image_id, path FROM photos WHERE image_id NOT IN"
                " (SELECT image_id FROM descriptors WHERE kind = ?) GROUP BY image_id",
                (HISTOGRAM,),
            ).fetchall()
        rows = [(image_id, HISTOGRAM, colour_histogram(path)) for image_id, path in lacking]
        self.sql("INSERT INTO descriptors VALUES (?, ?, ?)", rows)

    def answers(self, kind, classifier):
        """Trains on the labelled pictures, and gives the first candidate for every other path."""
        if kind == HISTOGRAM:
            self.add_histograms()
        self.ask("train", "--descriptor", kind, *classifier)
        self.ask("classify", "--where", "path NOT IN (SELECT path FROM photo_labels)")
        with self.connection() as connection:
            rows = connection.execute("SELECT path, candidate FROM predictions JOIN photos USING (image_id)")
            return {Path(path): label for path, label in rows}


def accuracy(answers, paths, truths):
    return per_cent(answers[path] == truth for path, truth in zip(paths, truths))


def average_precision(answers, paths, truths):
    """Equation 27 of Bandara et al. A label that is never given counts as 0."""
    given, truths = np.array([answers[path] for path in paths]), np.array(truths)
    return 100 * np.mean(
        [np.mean(truths[given == label] == label) if label in given else 0 for label in set(truths)]
    )


def split_views(views, rng):
    """40% of each object's 72 views, and the rest."""
    taught = [path for at in range(0, len(views), 72) for path in rng.sample(views[at : at + 72], 29)]
    return sorted(taught), sorted(set(views) - set(taught))


def turn(angle):
    return lambda image: image.rotate(angle, Image.BILINEAR, fillcolor=image.getpixel((1, 1)))


def light(gain):
    return lambda image: Image.fromarray((np.asarray(image) * np.float32(gain)).clip(0, 255).astype("u1"))


CHANGES = {
    "turned 15°": turn(15),
    "turned 45°": turn(45),
    "turned 90°": turn(90),
    "turned 180°": turn(180),
    "light at 0.6": light(0.6),
    "light at 1.3": light(1.3),
    "warm light (red 1.15, blue 0.8)": light((1.15, 1, 0.8)),
    "light from one side (0.4 to 1.2)": light(np.linspace(0.4, 1.2, 128)[:, None]),
}


def coil(data, scratch, rng):
    kinds = ("sdpf", HISTOGRAM, "sdpf2")
    taught, others = split_views(photos(data / "coil-100"), rng)
    trial = Experiment(scratch, taught, "sdpf")
    trial.label(taught, objects(taught))
    trial.add(others)
    changed = {name: trial.edit(others[::5], change) for name, change in CHANGES.items()}
    answers = [trial.answers(kind, CUBIC) for kind in kinds]

    def row(name, paths, measure=accuracy):
        return [name, *(measure(given, paths, objects(paths)) for given in answers)]

    rows = [row("other views", others), row("other views, average precision", others, average_precision)]
    rows += [row(name, paths) for name, paths in changed.items()]

    for angle in (90, 180, 270):
        trial.label(trial.edit(taught, turn(angle)), objects(taught))
    answers = [trial.answers(kind, CUBIC) for kind in kinds]
    rows += [
        row(f"{name}, with quarter turns taught", changed[name]) for name in ("turned 45°", "turned 90°")
    ]
    print_table(("COIL-100, % right", "`sdpf`", "colour histogram", "`sdpf2`"), rows)


def stages(data, scratch, rng):
    def measure(level):
        command = [BUILD / "tests/bench_stages", *photos(data / "coil-100")[::72]]
        output = subprocess.check_output(command, env=os.environ | level, text=True)
        return {name: 1e6 * float(seconds) for name, seconds in map(str.split, output.splitlines())}

    # Table 2 of the paper, in microseconds, with its twelve steps summed into ours.
    published = {
        "dither": ("dither", 3510),
        "sort": ("sort the colours", 350),
        "hessian": ("Hessian and threshold", 1870 + 1500),
        "suppress": ("suppression", 230),
        "frame": ("centroid, distances and orientation", 170 + 220 + 10 + 280 + 850),
        "histogram": ("angles and histogram", 710 + 210),
    }
    published["sdpf"] = ("all of `sdpf`", sum(time for _, time in published.values()))
    plain, best = measure({"STIPPLE_CPU": "scalar"}), measure({})
    rows = [[title, f"{time:,}", plain[name], best[name]] for name, (title, time) in published.items()]
    rows += [[f"`{name}`", "", plain[name], best[name]] for name in ("sdpf2", "pca-bow", "pca-bow-dog")]
    rows.append(["decoding the JPEG", "", "", best["decode"]])
    print_table(("microseconds a picture", "paper", "`STIPPLE_CPU=scalar`", "default"), rows)


WORD_KINDS = ("pca-bow", "pca-bow-dog", HISTOGRAM, "sdpf2", "sdpf2+pca-bow")


def word_scores(scratch, taught, others, labels_of):
    trial = Experiment(scratch, taught, "pca-bow+pca-bow-dog")
    trial.label(taught, labels_of(taught))
    trial.add(others)
    return [accuracy(trial.answers(kind, GAUSSIAN), others, labels_of(others)) for kind in WORD_KINDS]


def words(data, scratch, rng):
    def folders(paths):
        return [path.parent.name for path in paths]

    pictures = list({path.read_bytes(): path for path in photos(data / "caltech-4")}.values())
    rng.shuffle(pictures)
    folds = [pictures[start::3] for start in range(3)]
    scores = np.array(
        [word_scores(scratch, sorted(set(pictures) - set(fold)), fold, folders) for fold in folds]
    )
    caltech = [f"{mean:.1f} ± {spread:.1f}" for mean, spread in zip(scores.mean(0), scores.std(0, ddof=1))]

    views = [path for path in photos(data / "coil-100") if int(objects([path])[0][3:]) <= 40]
    many = word_scores(scratch, *split_views(views, rng), objects)
    four = [path for path in views if degrees(path) % 90 == 0]
    few = word_scores(scratch, four, sorted(set(views) - set(four)), objects)

    titles = ["colour histogram" if kind == HISTOGRAM else f"`{kind}`" for kind in WORD_KINDS]
    print_table(
        ("% right", "Caltech-4", "COIL-40, 29 views taught", "COIL-40, 4 views taught"),
        zip(titles, caltech, many, few),
    )


def main():
    tables = {table.__name__: table for table in (coil, stages, words)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seed", type=int, default=2019)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=", ".join(tables))
    options = parser.parse_intermixed_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.tables or tables:
            tables[name](options.data.resolve(), Path(scratch).resolve(), random.Random(options.seed))


if __name__ == "__main__":
    main()
