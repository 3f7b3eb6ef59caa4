"""sdpf2 beside decoding the picture, and both stored descriptors beside the scalar kernels."""

import os

from harness import OPTIONS, overhead, speedup
from squares import square_files, stage_seconds

files = square_files(10 if OPTIONS.quick else 100)
best = stage_seconds(files)
scalar = stage_seconds(files, env={**os.environ, "STIPPLE_CPU": "scalar"})
overhead("sdpf2 of a 128x128 picture", best["sdpf2"], "libjpeg-turbo's decoding", best["decode"], 1.5)
for name in ("sdpf2", "sdpf"):
    speedup(f"{name} on the best kernels", best[name], "the scalar level", scalar[name])
