"""Print a script's figures and, given `--release PYTHON`, those of another version of paretoopt beside them.

A part is a function of the options that yields a name, the value of each run and a remark for each figure.
"""

import argparse
import json
import os
import subprocess
import sys

import numpy as np

os.environ.setdefault("PARETOOPT_JIT", "always")


def scaled(options, runs):
    return max(2, round(runs * options.scale))


def mean_of(values):
    """With the half-width of its 95% interval."""
    values = np.atleast_1d(values)
    digits = 0 if values.mean() >= 100 else 1 if values.mean() >= 10 else 3
    radius = f" ± {1.96 * values.std(ddof=1) / len(values) ** 0.5:,.{digits}f}" if len(values) > 1 else ""
    return f"{values.mean():,.{digits}f}{radius}"


def main(description, parts, add_arguments=lambda parser: None):
    by_name = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(by_name)}; by default, all")
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the number of runs")
    parser.add_argument(
        "--release", help="a Python in which version 0.1.0 is installed, to run beside this one"
    )
    parser.add_argument("--as-release", action="store_true", help=argparse.SUPPRESS)
    add_arguments(parser)
    options = parser.parse_args()
    if options.as_release:
        figures = by_name[options.parts[0]](options)
        print(json.dumps({name: np.ravel(values).tolist() for name, values, _ in figures}))
        return
    for name in options.parts or by_name:
        print(by_name[name].__doc__, flush=True)
        theirs = _of_release(options, name) if options.release else {}
        for figure, values, remark in by_name[name](options):
            beside = ""
            if figure in theirs:
                ratio = np.mean(values) / np.mean(theirs[figure]) if np.mean(theirs[figure]) else np.nan
                beside = f"  release {mean_of(theirs[figure]):>18}  ratio {ratio:.2f}"
            print(f"  {figure:48}{mean_of(values):>18}{beside}  {remark}", flush=True)


def _of_release(options, part):
    flags = [word for word in sys.argv[1:] if word not in options.parts]
    command = [options.release, sys.argv[0], part, *flags, "--as-release"]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
