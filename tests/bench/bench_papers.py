"""The papers' descriptors beside decoding the picture, and indexing with pca-bow beside indexing without."""

from harness import OPTIONS, PROGRAM, SCRATCH, amount, overhead, peak_megabytes, race, run
from squares import square_files, stage_seconds

COUNT = 20 if OPTIONS.quick else 600

files = square_files(COUNT)
seconds = stage_seconds(files)
seconds["sdpf and sdpf2"] = seconds["sdpf"] + seconds["sdpf2"]
for name, at_most in (("sdpf and sdpf2", 2), ("sdpf", 0.4), ("pca-bow", None), ("pca-bow-dog", None)):
    overhead(
        f"{name} of a 128x128 picture", seconds[name], "libjpeg-turbo's decoding", seconds["decode"], at_most
    )

database = SCRATCH / "papers.db"
index = (PROGRAM, "--db", database, "--threads", 2, "index", *files)
learning, plain = race(
    lambda: run(*index, "--descriptor", "pca-bow"),
    lambda: run(*index),
    rounds=2,
    before=lambda: database.unlink(missing_ok=True),
)
overhead(f"index {COUNT} pictures and learn pca-bow", learning, "without pca-bow", plain)
amount("memory to learn pca-bow", peak_megabytes(*index, "--descriptor", "pca-bow"), "MB", at_most=64)
