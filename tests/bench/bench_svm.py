"""
Training and prediction beside LIBSVM's tools, on the same rows and parameters.

    bench_svm.py [--data FOLDER] [--quick] [--thousand]

--thousand adds 1,000 classes of 29 examples, on which svm-train needs several minutes.
"""

import contextlib
import json
import random
import sqlite3
import sys

import numpy as np
from harness import OPTIONS, PROGRAM, SCRATCH, amount, overhead, peak_megabytes, pictures, race, run, speedup
from PIL import Image, ImageEnhance

import vectors

FIXED = ["--degree", 3, "--cost", 10, "--class-weights", "equal", "--whitening", 0]
LIBSVM_FIXED = ["-q", "-t", 1, "-d", 3, "-g", 1 / 256**2, "-r", 1, "-c", 10]
TAUGHT, ASKED = "path LIKE '%/train/%'", "path LIKE '%/test/%'"


def select(db, query):
    with contextlib.closing(sqlite3.connect(db)) as connection:
        return connection.execute(query).fetchall()


def make_views(folder, classes, taught, asked):
    """Each class is a photo, and each view a crop of it, a little turned and otherwise lit."""
    photos = sorted((OPTIONS.data / "mixed").rglob("*.jpg")) if OPTIONS.data else []
    rng = random.Random(1)
    for number in range(classes):
        photo = Image.open(photos[number]).convert("RGB") if number < len(photos) else pictures.scene(number)
        for view in range(taught + asked):
            width, height = (rng.uniform(0.4, 0.8) * side for side in photo.size)
            left, top = rng.uniform(0, photo.width - width), rng.uniform(0, photo.height - height)
            crop = photo.rotate(rng.uniform(-10, 10)).resize(
                (128, 128), Image.BILINEAR, (left, top, left + width, top + height)
            )
            path = folder / ("train" if view < taught else "test") / f"{number:04}" / f"{view}.jpg"
            path.parent.mkdir(parents=True, exist_ok=True)
            ImageEnhance.Brightness(crop).enhance(rng.uniform(0.7, 1.3)).save(path)
    return folder


def catalogue(folder):
    db = SCRATCH / f"{folder.name}.db"
    run(PROGRAM, "--db", db, "index", folder / "train", folder / "test", "--label-from", "folder")
    return db


def write_rows(db, where, labels, path):
    """Writes rows for LIBSVM in the order in which stipple trains on them, and gives their images."""
    rows = select(
        db,
        f"SELECT DISTINCT label, image_id, vector FROM (SELECT * FROM photos WHERE {where})"
        " JOIN photo_labels USING (file_id, image_id) ORDER BY 1, 2",
    )
    with path.open("w") as file:
        for label, _, vector in rows:
            values = np.frombuffer(vector, "i1").tolist()
            print(
                labels.index(label),
                *(f"{i}:{value}" for i, value in enumerate(values, 1) if value),
                file=file,
            )
    return [image for _, image, _ in rows]


def against_libsvm(name, db, rounds, train_target=5, predict_target=30):
    labels = [label for (label,) in select(db, "SELECT DISTINCT label FROM photo_labels ORDER BY 1")]
    taught, asked, model, answers = (SCRATCH / part for part in ("taught", "asked", "model", "answers"))
    write_rows(db, TAUGHT, labels, taught)
    images = write_rows(db, ASKED, labels, asked)
    train = [PROGRAM, "--db", db, "train", "--where", TAUGHT]

    chosen, bare, calibrated, theirs = race(
        lambda: run(*train),
        lambda: run(*train, *FIXED, "--always-name"),
        lambda: run(*train, *FIXED),
        lambda: run("svm-train", *LIBSVM_FIXED, taught, model),
        rounds=rounds,
    )
    speedup(f"{name}: train, the SVM alone", bare, "svm-train", theirs, at_least=train_target)
    speedup(f"{name}: train, and calibrate unknown", calibrated, "svm-train", theirs, at_least=train_target)
    speedup(f"{name}: train, also choosing the parameters", chosen, "svm-train", theirs)

    ours, theirs = race(
        lambda: run(PROGRAM, "--db", db, "classify", "--where", ASKED),
        lambda: run("svm-predict", asked, model, answers),
        rounds=rounds,
    )
    speedup(
        f"{name}: classify {len(images)} stored rows", ours, "svm-predict", theirs, at_least=predict_target
    )
    predicted = dict(select(db, "SELECT image_id, candidate FROM predictions"))
    same = [predicted[i] == labels[int(n)] for i, n in zip(images, answers.read_text().split(), strict=True)]
    amount(f"{name}: the same answers", 100 * np.mean(same), "%", at_least=99.9)


def first_answer(name, folder, db, megabytes, floor_multiple=None):
    classify = [PROGRAM, "--db", db, "classify", next((folder / "test").rglob("*.jpg"))]
    ours, floor = race(lambda: run(*classify), lambda: run("sqlite3", db, "select 1"), rounds=30)
    overhead(f"{name}: start to first answer", ours, "sqlite3 'select 1'", floor, at_most=floor_multiple)
    amount(f"{name}: memory of classify", peak_megabytes(*classify), "MB", at_most=megabytes)


def two_large_classes(each):
    """Clouds that overlap, so that a large share of the examples are support vectors."""
    db = SCRATCH / "two.db"
    (SCRATCH / "empty").mkdir()
    run(PROGRAM, "--db", db, "index", SCRATCH / "empty")
    rows = np.random.default_rng(1).normal(scale=16, size=(2 * each, 256))
    rows[:each] += 3
    vectors.add(db, rows.round().astype("i1"))
    run(PROGRAM, "--db", db, "label", "add", "first", "--where", f"image_id <= {each}")
    run(PROGRAM, "--db", db, "label", "add", "second", "--where", f"image_id > {each}")
    peak = peak_megabytes(PROGRAM, "--db", db, "train")
    amount(f"two classes of {each}: memory of train", peak, "MB", at_most=300)


def main():
    if OPTIONS.data and not OPTIONS.quick:
        against_libsvm("grocery", catalogue(OPTIONS.data / "grocery"), rounds=2)
    classes = 10 if OPTIONS.quick else 100
    folder = make_views(SCRATCH / "views", classes, 29, 10)
    db = catalogue(folder)
    if OPTIONS.quick or not OPTIONS.data:
        against_libsvm(f"{classes} classes", db, rounds=2, train_target=None, predict_target=None)
    run(PROGRAM, "--db", db, "train", "--where", TAUGHT)
    first_answer(f"{classes} classes", folder, db, megabytes=16, floor_multiple=5)
    two_large_classes(200 if OPTIONS.quick else 20000)

    if "--thousand" in sys.argv:
        folder = make_views(SCRATCH / "thousand", 1000, 29, 2)
        db = catalogue(folder)
        against_libsvm("1000 classes", db, rounds=1)
        (report,) = select(db, "SELECT report FROM models")[0]
        amount("1000 classes: the model", json.loads(report)["bytes"] / 1e6, "MB", at_most=64)
        first_answer("1000 classes", folder, db, megabytes=96)


if __name__ == "__main__":
    main()
