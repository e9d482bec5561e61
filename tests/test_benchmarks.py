"""The benchmarks still run and agree with their peers. Nothing here judges a time."""

import subprocess
import sys

from .support import ROOT


def benchmark(*arguments):
    done = subprocess.run([sys.executable, "-m", *arguments], cwd=ROOT, capture_output=True, text=True, timeout=180)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_a_program_a_projection_and_a_call():
    titles = ["Parquet 2000000x50", "`merge`"]
    table = benchmark("benchmarks", *titles, "--scale", "0.002", "--rounds", "1")
    assert table.count("x |") >= 3
    assert all(title in table for title in titles)
