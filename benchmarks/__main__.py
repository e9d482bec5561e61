"""Generate data, run streampca and its peers side by side, check the answers, and print Markdown."""

import argparse
import os
import platform
import shutil
import sys
import tempfile
from importlib.metadata import distributions
from pathlib import Path

from . import pipe, scaling
from .cases import CASES, Case
from .measuring import Measured, difference, duration, header, measure, row

PACKAGES = ("numpy", "scipy", "pyarrow", "polars", "pandas", "scikit-learn", "scikit-learn-intelex", "dask", "dask-ml")
EXTRAS = {"pipe": pipe.report, "partitions": scaling.report_partitions, "serial": scaling.report_serial_share}
# Against a float64 reference we must be exact. Where the reference is a peer, its own error is allowed for.
TOLERANCE, PEER_TOLERANCE = 1e-9, 1e-5


def shown(result: Measured, reference: list[float]) -> tuple[str, str]:
    memory = f", {result.megabytes:,.0f} MB" if result.megabytes else ""
    error = difference(result.answer, reference)
    return duration(result.seconds) + memory, "" if error is None or result.answer is reference else f"{error:.0e}"


def run_case(case: Case, folder: Path, scale: float, rounds: int) -> bool:
    path, clean = folder / case.data, folder / (case.clean or case.data)
    for each in {path, clean}:
        if not each.exists():
            measure(["data", str(each), str(scale)], folder)
            os.sync()  # or writing it out would compete with the first contender

    def run(contender: str) -> Measured:
        result = measure([word.format(path, clean=clean) for word in contender.split()], folder)
        if case.output and contender != case.reference and (folder / case.output).exists():
            result = result._replace(answer=measure(["programs", "written_scores", case.output], folder).answer)
            (folder / case.output).unlink()
        return result

    if "model.npz" in case.ours:
        run("programs prepare {}")
    contenders = [case.ours, *(contender for contender, _ in case.peers.values())]
    # In turns, so that a slow spell on the machine hits all alike.
    results = [[run(contender) for contender in contenders] for _ in range(1 if "calls" in case.ours else rounds)]
    ours, *peers = (min(each, key=lambda result: result.seconds) for each in zip(*results, strict=True))
    reference = run(case.reference).answer if case.reference else peers[0].answer
    for number, ((name, (_, target)), peer) in enumerate(zip(case.peers.items(), peers, strict=True)):
        ratio = peer.seconds / ours.seconds * (path.stat().st_size / clean.stat().st_size)
        verdict = f"{target:.2g}x{'' if ratio >= target else ', **missed**'}" if target else ""
        mine = ("", "", "") if number else (case.title, *shown(ours, reference))
        row(*mine, name, *shown(peer, [] if case.clean else reference), f"{ratio:.2f}x", verdict)
    return (difference(ours.answer, reference) or 0) <= (TOLERANCE if case.reference else PEER_TOLERANCE)


def main() -> int:
    groups = [*dict.fromkeys(case.group for case in CASES), *EXTRAS]
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("only", nargs="*", help=f"groups ({', '.join(groups)}) or words of a title; default: all")
    parser.add_argument("--scale", type=float, default=1, help="a share of the rows, for a quick look")
    parser.add_argument("--rounds", type=int, default=3, help="runs of each whole program")
    parser.add_argument("--data", type=Path, help="keep the data in this folder between runs")
    options = parser.parse_args()
    wanted = options.only or groups
    versions = {package.name.replace("_", "-"): package.version for package in distributions()}
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()},")
    print(", ".join(f"{name} {versions[name]}" for name in PACKAGES if name in versions) + ".")
    folder = (options.data or Path(tempfile.mkdtemp(prefix="streampca-benchmark-"))).resolve()
    folder.mkdir(exist_ok=True)
    try:
        cases = [
            case
            for case in CASES
            if any(word == case.group if word in groups else word in case.title for word in wanted)
        ]
        if cases:
            header("work", "streampca", "error", "peer", "its time", "its error", "speed-up", "target")
        wrong = [case.title for case in cases if not run_case(case, folder, options.scale, options.rounds)]
        for name in (name for name in EXTRAS if name in wanted):
            EXTRAS[name](folder, options.scale)
    finally:
        if not options.data:
            shutil.rmtree(folder)
    for title in wrong:
        print(f"wrong answer: {title}", file=sys.stderr)
    return bool(wrong)


sys.exit(main())
