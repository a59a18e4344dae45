"""The flags that state the question and the noise."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from typer import Option

import paretoopt as po
from paretoopt.tables import position, split
from paretoopt.text import listing


def number(text: str, flag: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise ValueError(f"{flag} takes numbers with a decimal point, such as 0.5; got {text!r}") from None


def _each(text: str, objectives: Sequence[str], flag: str, default: str | None = None) -> list[str]:
    """An item for each objective: from one for all, a list in order, or NAME=ITEM pairs."""
    return _by_objective(split(text, flag), objectives, flag, default)


def _by_objective(
    items: list[str], objectives: Sequence[str], flag: str, default: str | None = None
) -> list[str]:
    text = ",".join(items)
    if not all("=" in item for item in items):
        if len(items) not in (1, len(objectives)):
            raise ValueError(
                f"{flag} takes one value, or one for each of {listing(objectives)}; got {text!r}"
            )
        return items * (len(objectives) // len(items))
    pairs = [item.rsplit("=", 1) for item in items]
    given = {position(name, objectives, flag): item.strip() for name, item in pairs}
    if len(given) < len(pairs):
        raise ValueError(f"{flag} names an objective twice in {text!r}")
    missing = [name for c, name in enumerate(objectives) if c not in given]
    if missing and default is None:
        raise ValueError(f"{flag} has no value for {listing(missing)}")
    return [given.get(c, default or "") for c in range(len(objectives))]


def numbers_by_objective(
    text: str, objectives: Sequence[str], flag: str, default: str | None = None
) -> list[float]:
    return [number(item, flag) for item in _each(text, objectives, flag, default)]


def choose_objectives(text: str | None, objectives: Sequence[str]) -> list[int]:
    """The positions that --objectives names; all of them if it was not given."""
    names = objectives if text is None else split(text, "--objectives")
    return [position(name, objectives, "--objectives") for name in names]


def objective_prices(costs: str | None, objectives: Sequence[str]) -> list[float] | None:
    """What --costs says under --by-objective."""
    return None if costs is None else numbers_by_objective(costs, objectives, "--costs")


def observed(words: list[str], objectives: Sequence[str], apart: bool = False) -> list[float]:
    """One observation as typed: a value for each objective, in order or as NAME=VALUE.

    If they are measured `apart`, any may be named, and the others are NaN.
    """
    items = split(words[0], "tell") if len(words) == 1 else words
    if apart and items and all("=" in item for item in items):
        named = {position(item.rsplit("=", 1)[0], objectives, "tell") for item in items}
        texts = _by_objective(items, objectives, "tell", default="")
        return [number(text, "tell") if c in named else float("nan") for c, text in enumerate(texts)]
    if apart and len(items) != len(objectives):
        raise ValueError(f"say which objective was measured, as in {objectives[0]}=VALUE")
    if len(items) != len(objectives):
        raise ValueError(
            f"tell needs a value for each of {listing(objectives)}; got {listing(items) or 'none'}"
        )
    return [number(item, "tell") for item in _by_objective(items, objectives, "tell")]


@dataclass(frozen=True)
class ProblemFlags:
    minimize: Annotated[
        list[str] | None, Option(metavar="A,B", help="The objectives in which smaller is better.")
    ] = None
    epsilon: Annotated[
        str | None,
        Option(metavar="E", help="Differences too small to matter: one number, a list, or NAME=E pairs."),
    ] = None

    def problem(self, objectives: Sequence[str]) -> "po.ParetoFront":

        names = [name for text in self.minimize or () for name in split(text, "--minimize")]
        minimize = sorted({position(name, objectives, "--minimize") for name in names})
        if self.epsilon is None:
            return po.ParetoFront(minimize=minimize)
        return po.ParetoFront(
            minimize=minimize, epsilon=numbers_by_objective(self.epsilon, objectives, "--epsilon", "0")
        )


@dataclass(frozen=True)
class NoiseFlags:
    sigma: Annotated[
        str | None,
        Option(
            metavar="S",
            help="Gaussian standard deviations: one, a list, NAME=S pairs, or a list an arm with ; between.",
        ),
    ] = None
    noise: Annotated[
        str | None,
        Option(
            metavar="MODEL",
            help="bounded:LOW:HIGH; clipped:LOW:HIGH, where a value beyond a limit counts as that limit; "
            "bernoulli; poisson; gaussian:S; or unknown (Gaussian of unknown variance). "
            "One for all objectives, a list, or NAME=MODEL pairs.",
        ),
    ] = None
    cov: Annotated[
        str | None, Option(metavar="ROWS", help="A Gaussian covariance, such as '1,0.5;0.5,2'.")
    ] = None
    independent: Annotated[
        bool | None,
        Option(
            "--independent/--dependent",
            help="Whether the objectives' Gaussian noises are independent. analyze and study assume not.",
            show_default=False,
        ),
    ] = None

    def model(self, objectives: Sequence[str], default: Any, *, independent: bool) -> Any:
        """The model chosen, or else `default`. `independent` holds for a known σ, unless a flag says not."""

        given = [f"--{name}" for name in ("sigma", "noise", "cov") if getattr(self, name) is not None]
        if len(given) > 1:
            raise ValueError(f"{' and '.join(given)} each choose the noise model; give one of them")
        model = default
        if self.cov is not None:
            rows = [[number(item, "--cov") for item in split(row, "--cov")] for row in self.cov.split(";")]
            model = po.Gaussian(cov=rows)
        elif self.noise is not None:
            model = parse_noise(self.noise, objectives, "--noise")
        elif self.sigma is not None and ";" in self.sigma:
            model = po.Gaussian(
                [numbers_by_objective(row, objectives, "--sigma") for row in self.sigma.split(";")]
            )
        elif self.sigma is not None:
            items = _each(self.sigma, objectives, "--sigma")
            model = _joined([_model(f"gaussian:{item}", "--sigma") for item in items])
        if isinstance(model, po.Gaussian) and model.cov is None:
            usual = independent and not isinstance(model.sigma, str)
            return po.Gaussian(
                model.sigma, independent=usual if self.independent is None else self.independent
            )
        if self.independent or (self.cov is not None and self.independent is not None):
            raise ValueError("--independent goes with --sigma; the other noise models allow for dependence")
        return model


def parse_noise(text: str, objectives: Sequence[str], flag: str) -> Any:
    return _joined([_model(item, flag) for item in _each(text, objectives, flag)])


def _model(text: str, flag: str) -> Any:

    match text.lower().split(":"):
        case ["unknown"] | ["gaussian", "unknown"]:
            return po.Gaussian("unknown")
        case ["gaussian", sigma]:
            return po.Gaussian(number(sigma, flag))
        case ["bernoulli"]:
            return po.Bernoulli()
        case ["poisson"]:
            return po.Poisson()
        case [("bounded" | "clipped") as kind, low, high]:
            return po.Bounded(number(low, flag), number(high, flag), clip=kind == "clipped")
    raise ValueError(
        f"{flag} takes unknown, gaussian:SIGMA, bernoulli, poisson, bounded:LOW:HIGH or clipped:LOW:HIGH; "
        f"got {text!r}"
    )


def _joined(models: list[Any]) -> Any:
    """One model for all objectives where there is one, since a list cannot assert independence."""

    if all(isinstance(model, po.Gaussian) and not isinstance(model.sigma, str) for model in models):
        return po.Gaussian([model.sigma for model in models])
    return models[0] if len(set(map(repr, models))) == 1 else models
