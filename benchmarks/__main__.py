"""Print the figures of the manual, beside the peers that are given. Each part runs in a process of its own.

The exit status is 1 if a part failed. A part that lacks its data or its peer says so, and has not failed.
"""

import argparse
import json
import os
import platform
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from pathlib import Path

import parts
from figures import Missing, centre, say, shown

HERE = Path(__file__).parent
PACKAGES = "paretoopt", "numpy", "scipy", "numba", "cvxpy", "pandas"


def existing(text):
    path = Path(text).absolute()  # Resolving a link would lead out of a virtual environment.
    if not path.exists():
        raise argparse.ArgumentTypeError(f"{text} does not exist")
    return path


def positive(kind):
    def number(text):
        if not kind(text) > 0:
            raise argparse.ArgumentTypeError(f"{text} is not above 0")
        return kind(text)

    return number


def parse():
    parser = argparse.ArgumentParser("python benchmarks", description=__doc__, allow_abbrev=False)
    add = parser.add_argument
    add("parts", nargs="*", metavar="PART", help="a part, a module, counts or times; by default, all")
    add("--list", action="store_true", help="name the parts, and run none")
    add("--data", type=existing, metavar="FOLDER", help="the tables that docs/samples.md lists")
    add(
        "--peers",
        type=existing,
        metavar="FOLDER",
        help="checkouts of the peers, by repository name",
    )
    add("--release", type=existing, metavar="PYTHON", help="a Python with version 0.1.0, to run beside ours")
    add("--release-all", action="store_true", help="run it in every part that it can, not only the main ones")
    add("--scale", type=positive(float), default=1.0, metavar="X", help="multiplies the numbers of runs")
    add("--jobs", type=positive(int), default=1, metavar="N", help="how many counting parts run at once")
    add("--plot", type=Path, metavar="FILE", help="where to draw the picture of the oracle's speed")
    add("--part", help=argparse.SUPPRESS)  # The one part that this process runs.
    add("--as-release", type=Path, help=argparse.SUPPRESS)  # Where the release leaves its figures.
    options = parser.parse_intermixed_args()
    try:
        options.parts = parts.chosen(options.parts)
    except ValueError as error:
        parser.error(str(error))
    return options


def describe_machine(options):
    listing = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", listing.read_text()) if listing.exists() else None
    processor = model[1] if model else platform.processor()
    say("machine", f"{os.cpu_count()} cores of {processor}; {platform.system()} {platform.machine()}")
    packages = (f"{name} {version(name)}" for name in PACKAGES)
    say("versions", f"Python {platform.python_version()}, {', '.join(packages)}")
    say("options", f"scale {options.scale:g}, jobs {options.jobs}")


def succeeds(part):
    """Run a part in a new process, with this one's options."""
    start = time.perf_counter()
    status = subprocess.run([sys.executable, HERE, "--part", part, *sys.argv[1:]]).returncode
    say(part, f"{'FAILED after' if status else 'took'} {time.perf_counter() - start:.1f} s")
    return status == 0


def run_all(options):
    describe_machine(options)
    start, succeeded = time.perf_counter(), {}
    for name, group, jobs in ("counts", parts.COUNTS, options.jobs), ("times", parts.TIMES, 1):
        if chosen := [part for part in options.parts if part in group]:
            with ThreadPoolExecutor(jobs) as threads:
                succeeded |= zip(chosen, threads.map(succeeds, chosen), strict=True)
            say(name, f"ended after {time.perf_counter() - start:.0f} s in all")
    if failed := [part for part, success in succeeded.items() if not success]:
        sys.exit(f"These parts failed: {' '.join(failed)}")


def of_release(options):
    """The release's figures by name, or None if it failed."""
    compared = parts.BESIDE_RELEASE | (parts.ALSO_IN_RELEASE if options.release_all else set())
    if options.release is None or options.part not in compared:
        return {}
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "figures.json"
        if subprocess.run([options.release, HERE, "--as-release", file, *sys.argv[1:]]).returncode:
            return None
        return json.loads(file.read_text()) if file.exists() else {}


def run_as_release(options):
    figures = parts.load(options.part)(options)
    by_name = {name: (centre(values), shown(values)) for name, values, *_ in figures}
    options.as_release.write_text(json.dumps(by_name))


def run_part(options):
    say(options.part, f"# {parts.title(options.part)}")
    theirs = of_release(options)
    for name, values, *remarks in parts.load(options.part)(options):
        if theirs and name in theirs:
            number, text = theirs[name]
            ratio = f", and ours is {centre(values) / number:.2f} of that" if number else ""
            remarks.append(f"the release: {text}{ratio}")
        say(options.part, f"{name:52} {shown(values):>16}  {'; '.join(filter(None, remarks))}")
    if theirs is None:
        sys.exit(f"{options.part} failed in the release")


def main():
    options = parse()
    os.environ.setdefault("PARETOOPT_JIT", "always")
    os.environ.setdefault("OMP_NUM_THREADS", "1")  # Idle threads of BLAS would count as processor time.
    os.environ.setdefault("MPLBACKEND", "Agg")
    if options.list:
        for part in options.parts:
            say(part, f"{'counts' if part in parts.COUNTS else 'times':7} {parts.title(part)}")
    elif options.part is None:
        run_all(options)
    else:
        try:
            run_as_release(options) if options.as_release else run_part(options)
        except Missing as missing:
            say(options.part, f"skipped{' in the release' if options.as_release else ''}: it needs {missing}")


if __name__ == "__main__":
    main()
