"""
What the benchmarks share. Each bench_NAME.py is a program, run by scripts/bench:

    bench_NAME.py [--data FOLDER] [--quick]

FOLDER holds real images, laid out as docs/figures.md says. Without it, benchmarks use generated pictures.
"""

import argparse
import importlib.util
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("STIPPLE_BUILD", SOURCE / "build"))
PROGRAM = BUILD / "stipple"
sys.path.append(str(SOURCE / "tests/cli"))

import pictures  # noqa: E402, F401

_parser = argparse.ArgumentParser()
_parser.add_argument("--data", type=lambda text: Path(text).resolve(), help="a folder of real images")
_parser.add_argument("--quick", action="store_true", help="small inputs, to show that the benchmark runs")
OPTIONS = _parser.parse_known_args()[0]

_scratch = tempfile.TemporaryDirectory()
SCRATCH = Path(_scratch.name).resolve()


def helper(name):
    """The program built from tests/bench/NAME.c."""
    return BUILD / "tests" / f"bench_{name}"


def run(*words, **options):
    """A command's standard output, as text."""
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, errors="replace", **options)
    if done.returncode:
        sys.exit(f"{words[0]} exited with {done.returncode}: {done.stderr.strip()}")
    return done.stdout


def has_peer(module):
    """Whether a Python package that scripts/bench fetches is there. If not, it says so."""
    is_there = importlib.util.find_spec(module) is not None
    if not is_there:
        print(f"no baseline from the Python module {module}, which is not installed")
    return is_there


def child_seconds():
    """A clock of the processor time of the commands that have ended."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def race(*contenders, rounds=5, before=lambda: None, clock=time.perf_counter):
    """The best seconds of each function. They take turns, so that noise falls on all of them alike."""
    best = [float("inf")] * len(contenders)
    for _ in range(1 if OPTIONS.quick else rounds):
        for number, contender in enumerate(contenders):
            before()
            began = clock()
            contender()
            best[number] = min(best[number], clock() - began)
    return best


def peak_megabytes(*words, **options):
    """A command's peak resident memory. GNU time starts it, as Python's children inherit its peak."""
    run("time", "--format=%M", f"--output={SCRATCH / 'peak'}", *words, **options)
    return int((SCRATCH / "peak").read_text()) * 1024 / 1e6


def cost(*words, **options):
    """The processor seconds and the peak megabytes of one run of a command."""
    began = child_seconds()
    megabytes = peak_megabytes(*words, **options)
    return child_seconds() - began, megabytes


def _duration(seconds):
    for unit, size in (("s", 1), ("ms", 1e-3), ("us", 1e-6)):
        if seconds >= size or unit == "us":
            return f"{seconds / size:.3g} {unit}" if seconds < 999 * size else f"{seconds / size:.0f} {unit}"


def _report(what, figure, target, is_met):
    verdict = "" if target is None else f"  [{target}: {'met' if is_met else 'MISSED'}]"
    print(f"{what}: {figure}{verdict}", flush=True)


def speedup(what, ours, baseline_name, baseline, at_least=None):
    """Reports how many times as fast as a peer we are."""
    ratio = baseline / ours
    figure = f"{_duration(ours)}; {baseline_name} {_duration(baseline)}; {ratio:.2f} times as fast"
    _report(what, figure, at_least and f"at least {at_least}", at_least and ratio >= at_least)


def overhead(what, ours, floor_name, floor, at_most=None):
    """Reports our time as a multiple of a floor."""
    ratio = ours / floor
    figure = f"{_duration(ours)}; {floor_name} {_duration(floor)}; {ratio:.2f} times as long"
    _report(what, figure, at_most and f"at most {at_most}", at_most and ratio <= at_most)


def amount(what, value, unit, at_most=None, at_least=None):
    """Reports a size, a share or a count."""
    target = f"at most {at_most}" if at_most is not None else at_least and f"at least {at_least}"
    is_met = value <= at_most if at_most is not None else at_least and value >= at_least
    _report(what, f"{value:.4g} {unit}", target, is_met)


def growth(what, small, large, at_most):
    """Reports how a `cost` grew with the input."""
    ratio = large[0] / small[0]
    figure = f"{_duration(small[0])} to {_duration(large[0])}, {ratio:.1f} times"
    _report(what, f"{figure}; {small[1]:.0f} to {large[1]:.0f} MB", f"at most {at_most}", ratio <= at_most)
