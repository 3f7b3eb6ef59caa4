"""
The NEON kernels against the scalar ones. On a board it times them. On a PC it counts instructions under
QEMU, which says nothing of a board's time; with --profile it also lists where they go.
"""

import collections
import functools
import os
import platform
import subprocess
import sys

from harness import OPTIONS, SCRATCH, SOURCE, amount, helper, pictures, race, run, speedup

import vectors  # isort: skip

# For each architecture: its emulator, its folder of libraries, and the CPU that runs each level.
MACHINES = {
    "aarch64": ("qemu-aarch64", "arm64", {"neon": "cortex-a53", "neon_dot": "cortex-a76"}),
    "armhf": ("qemu-arm", "armhf", {"neon": "cortex-a7"}),
}
JOBS = {
    "sdpf2": "sdpf2 of one picture",
    "sdpf": "sdpf of one picture",
    "search": "6 searches among 4,000 vectors",
    "dots": "one vector times 500, as in classify",
    "resize": "resizing 320x240 to 128x128",
    "keypoints": "512 keypoints of 320x240",
}


def write_inputs():
    photo = OPTIONS.data and next((OPTIONS.data / "coil-100").rglob("*.jpg"), None)
    picture = pictures.Image.open(photo).convert("RGB") if photo else pictures.scene(1, (320, 240))
    for job, size in (("sdpf2", (128, 128)), ("sdpf", (128, 128)), ("resize", (320, 240))):
        (SCRATCH / job).write_bytes(picture.resize(size).tobytes())
    photo = OPTIONS.data and min(OPTIONS.data.glob("covers/canon/*"), default=None)
    picture = pictures.Image.open(photo).convert("RGB") if photo else pictures.scene(1, (320, 240))
    (SCRATCH / "keypoints").write_bytes(picture.resize((320, 240)).tobytes())
    for job, count in (("search", 4006), ("dots", 500)):
        (SCRATCH / job).write_bytes(vectors.fading(1, count).tobytes())


def count_by_function(log):
    """QEMU lists a block's instructions when it translates it, and then names the block at each run."""
    sizes, counts, listed = {}, collections.Counter(), 0
    for line in log:
        if line.startswith(b"Trace"):
            if listed:
                sizes[line], listed = listed, 0
            counts[line] += 1
        elif line.startswith(b"0x"):
            listed += 1
    functions = collections.Counter()
    for line, runs in counts.items():
        functions[line.rpartition(b"]")[2].strip().decode() or "(libraries)"] += runs * sizes[line]
    return functions


def instructions(arch, cpu, level, job):
    """Those that the job adds to a run without it, by function, and the checksum of its result."""
    qemu, libraries, _ = MACHINES[arch]
    emulator = [qemu, "-cpu", cpu, "-L", SOURCE / "build-sysroot" / libraries, "-d", "in_asm,exec,nochain"]
    program = SOURCE / f"build-{arch}-dynamic/tests/bench_levels"
    counts = []
    for repeats in ("0", "1"):
        with subprocess.Popen(
            [*emulator, "-D", SCRATCH / "log", program, job, repeats, SCRATCH / job],
            env=os.environ | {"STIPPLE_CPU": level},
            stdout=subprocess.PIPE,
            text=True,
        ) as process:
            ran, checksum = process.stdout.read().split()
        assert ran == level, f"{cpu} ran {ran}, and not {level}"
        with open(SCRATCH / "log", "rb") as log:
            counts.append(count_by_function(log))
    return counts[1] - counts[0], checksum


def count(arch, job):
    cpus = MACHINES[arch][2]
    scalar, expected = instructions(arch, cpus["neon"], "scalar", job)
    for level, cpu in cpus.items():
        ours, checksum = instructions(arch, cpu, level, job)
        assert checksum == expected, f"{level} and scalar disagree on {job}"
        what = f"{arch} {level}, {JOBS[job]}: {ours.total():,} instructions; scalar {scalar.total():,}; share"
        amount(what, 100 * ours.total() / scalar.total(), "%", at_most=33.3)
        if "--profile" in sys.argv:
            for function, number in ours.most_common(12):
                print(f"    {function}: {number:,}; scalar {scalar[function]:,}")


def time_on_this_board(job, repeats=200):
    def repeat(level):
        return run(helper("levels"), job, repeats, SCRATCH / job, env=os.environ | {"STIPPLE_CPU": level})

    best = repeat("").split()[0]
    ours, scalar = race(*(functools.partial(repeat, level) for level in (best, "scalar")))
    speedup(f"{best}, {JOBS[job]}", ours / repeats, "scalar", scalar / repeats)


def main():
    write_inputs()
    jobs = [job for job in JOBS if job in sys.argv] or (["dots"] if OPTIONS.quick else JOBS)
    if platform.machine().startswith(("arm", "aarch64")):
        for job in jobs:
            time_on_this_board(job)
        return
    for arch in [arch for arch in MACHINES if arch in sys.argv] or MACHINES:
        run(SOURCE / "scripts/cross", arch, "dynamic", "bench_levels")
        for job in jobs:
            count(arch, job)


main()
