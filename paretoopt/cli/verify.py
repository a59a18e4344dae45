"""`paretoopt verify`: check an oracle or a backend."""

import contextlib
import functools
import importlib
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

import paretoopt as po
from paretoopt.cli.model_flags import parse_noise
from paretoopt.cli.options import Json, Seed
from paretoopt.cli.output import print_json, say

if TYPE_CHECKING:
    from paretoopt.verification.report import Failure


def _text(metavar: str, text: str) -> Any:
    return Option(metavar=metavar, help=text)


def verify(
    oracle: Annotated[
        str | None, Argument(metavar="[MODULE:FUNCTION]", help="A function of (means, weights).")
    ] = None,
    backend: Annotated[str | None, _text("NAME", "Check this backend in place of a function.")] = None,
    problem: Annotated[str | None, _text("MODULE:NAME", "A problem; the Pareto front by default.")] = None,
    minimize: Annotated[str | None, _text("0,1", "The objectives in which smaller is better.")] = None,
    epsilon: Annotated[str | None, _text("E", "The front's tolerance: one number, or a list.")] = None,
    sigma: Annotated[str | None, _text("S", "Standard deviations: one, a list, or lists split by ;.")] = None,
    cov: Annotated[str | None, _text("ROWS", "A Gaussian covariance, such as '1,0.5;0.5,2'.")] = None,
    noise: Annotated[
        str | None, _text("MODEL", "gaussian:S, bernoulli, poisson or bounded:LOW:HIGH: one, or a list.")
    ] = None,
    reference: Annotated[str, _text("NAME", "The backend that is trusted.")] = "auto",
    cases: Annotated[int, Option(min=1, metavar="N", help="How many cases to draw.")] = 200,
    shapes: Annotated[str | None, _text("4x2,6x3", "The arms and objectives of the cases.")] = None,
    families: Annotated[str | None, _text("A,B", "The kinds of case, such as additions,ties.")] = None,
    rtol: Annotated[float, Option(metavar="R", help="The relative error allowed.")] = 1e-6,
    simplex: Annotated[
        bool | None,
        Option(
            "--simplex/--no-simplex",
            help="Whether the oracle takes only weights that sum to 1. By default, if it refuses others.",
            show_default=False,
        ),
    ] = None,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Check an oracle against exact solvers, on cases that aim to break it."""

    if (oracle is None) == (backend is None):
        raise ValueError("give either an oracle, as module:function, or --backend NAME")
    if problem is not None and epsilon is not None:
        raise ValueError(
            "--epsilon sets the tolerance of the default problem, so it cannot go with --problem"
        )
    with contextlib.redirect_stdout(sys.stderr):  # What the user's code prints is no part of the result.
        question = (
            po.ParetoFront(epsilon=_numbers(epsilon or "0", "--epsilon"))
            if problem is None
            else _load(problem)
        )
        report = po.verify(
            backend if oracle is None else _load(oracle),
            problem=question() if isinstance(question, type) else question,
            noise=_noise(sigma, cov, noise),
            minimize=minimize and _positions(minimize),
            reference=reference,
            cases=cases,
            shapes=None if shapes is None else [_shape(text) for text in shapes.split(",")],
            families=None if families is None else [name.strip() for name in families.split(",")],
            seed=seed,
            rtol=rtol,
            simplex=simplex,
        )
    if json:
        smallest = report.counterexample
        print_json(
            {
                "ok": report.ok,
                "cases": report.cases,
                "skipped": report.skipped,
                "failures": [_described(failure) for failure in report.failures],
                "counterexample": smallest and _described(smallest) | {"test": str(smallest)},
                "notes": report.notes,
            }
        )
    else:
        say(str(report))
    if not report.ok:
        raise Exit(1)


def _load(path: str) -> Any:
    """What `module:name` or `file.py:name` stands for. Modules are also sought in the current folder."""
    module, _, name = path.rpartition(":")
    if not module or not name:
        raise ValueError(f"{path!r} must have the form module:name, such as my_code:oracle")
    folder = Path.cwd()
    if module.endswith(".py"):
        file = Path(module).resolve(strict=True)
        folder, module = file.parent, file.stem
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))
    try:
        return functools.reduce(getattr, name.split("."), importlib.import_module(module))
    except Exception as error:
        raise ValueError(f"cannot load {path}: {type(error).__name__}: {error}") from error


def _numbers(text: str, flag: str) -> Any:
    """A number, a list with commas, or rows of them with semicolons."""
    try:
        rows = [[float(item) for item in row.split(",")] for row in text.split(";")]
    except ValueError:
        raise ValueError(f"{flag} takes numbers, such as 0.5 or 1,2; got {text!r}") from None
    return rows if ";" in text else rows[0] if "," in text else rows[0][0]


def _positions(text: str) -> list[int]:
    if not re.fullmatch(r"\d+(, ?\d+)*", text):
        raise ValueError(f"--minimize takes positions of objectives, such as 0,2; got {text!r}")
    return [int(item) for item in text.split(",")]


def _shape(text: str) -> tuple[int, int]:
    if not (sizes := re.fullmatch(r" *(\d+)[x×](\d+) *", text)):
        raise ValueError(f"--shapes takes arms x objectives, such as 4x2,6x3; got {text!r}")
    return int(sizes[1]), int(sizes[2])


def _noise(sigma: str | None, cov: str | None, models: str | None) -> Any:

    if [sigma, cov, models].count(None) < 2:
        raise ValueError("--sigma, --cov and --noise each choose the noise model; give one of them")
    if cov is not None:
        return po.Gaussian(cov=_numbers(cov, "--cov"))
    if models is not None:
        count = models.count(",") + 1
        model = parse_noise(models, [str(c) for c in range(count)], "--noise")
        one_sigma = count == 1 and isinstance(model, po.Gaussian) and not isinstance(model.sigma, str)
        return po.Gaussian(model.sigma.item()) if one_sigma else model
    return None if sigma is None else po.Gaussian(sigma if sigma == "unknown" else _numbers(sigma, "--sigma"))


def _described(failure: "Failure") -> dict[str, Any]:
    fields = {key: getattr(failure, key) for key in ("check", "message", "family", "means", "weights")}
    numbers = {"expected": failure.expected, "got": failure.got}
    return fields | {key: value if isinstance(value, float) else None for key, value in numbers.items()}
