"""`paretoopt run`: identify, with the user's own command as the function."""

import functools
import os
import shlex
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import paretoopt as po
from paretoopt.cli.model_flags import NoiseFlags, ProblemFlags, numbers_by_objective
from paretoopt.cli.options import with_groups
from paretoopt.cli.output import note, shows_progress
from paretoopt.cli.process import stop_on_signals
from paretoopt.cli.question_flags import QuestionFlags
from paretoopt.cli.result_flags import ResultFlags
from paretoopt.cli.study_file import StudyFile, show_study
from paretoopt.cli.study_flags import StudyFlags
from paretoopt.cli.user_command import CallError, CannotStart, UserCommand
from paretoopt.text import counted

_RESUMES = "Every finished call is stored, and the same command resumes"
_QUIET = 60.0
"""Seconds between two lines of progress, where no bar is drawn."""


@with_groups
def run(
    file: StudyFile,
    words: Annotated[
        list[str],
        Argument(metavar="-- COMMAND...", help="What measures one {arm}, on one {item} if there are items."),
    ],
    setup: StudyFlags,
    noise: NoiseFlags,
    front: ProblemFlags,
    question: QuestionFlags,
    shown: ResultFlags,
    workers: Annotated[int, Option(min=1, max=1000, metavar="N", help="How many calls run at a time.")] = 1,
    timeout: Annotated[
        float | None, Option(metavar="SECONDS", help="A call that takes longer is killed, and has failed.")
    ] = None,
    failed: Annotated[
        str | None,
        Option(metavar="X=VALUE", help="What counts for a call that fails. Without it, that ends the run."),
    ] = None,
    allow_change: Annotated[
        bool,
        Option("--allow-change", help="The command is not the stored one, but it measures the same thing."),
    ] = False,
) -> None:
    """Run your own command on arms and items until the answer is certified. The same command resumes.

    It is run with no shell. The last line that it prints is a JSON object, or a number for each objective.
    """
    if sys.platform == "win32":
        raise OSError("run needs process groups, which Windows lacks. Use WSL, or identify in Python")
    if timeout is not None and not timeout > 0:
        raise ValueError(f"--timeout takes a positive number of seconds; got {timeout:g}")
    settings = setup.settings(front, question, noise)
    arms, objectives = settings["arms"], settings["objectives"]
    scores = None if failed is None else _failure_scores(failed, settings)
    command = UserCommand(words, arms, objectives, timeout)
    command.check(has_items=settings["items"] is not None)
    shown.check(arms, settings["problem"])
    is_new = not os.path.lexists(file)
    if not is_new:
        _check_stored(file, arms, shown)
    study = po.Study(**settings, known=setup.known, storage=file)
    known = study.samples
    try:
        _keep_method(study, {"command": words, "failed": scores, "timeout": timeout}, allow_change)
        budget = study.budget if setup.budget is None else setup.budget
        _identify(command, workers, **settings, storage=file, budget=budget, failed=scores)
    except Exception:
        if is_new and study.samples == known:  # So that a first try may be mended in any way.
            file.unlink(missing_ok=True)
        raise
    show_study(study, shown)


def _failure_scores(failed: str, settings: dict[str, Any]) -> list[float]:
    """The values of --failed, if the noise allows for failures."""
    objectives = settings["objectives"]
    noise = po.resolve_noise(settings["noise"], settings["arms"], objectives)
    if (unranged := ~noise.ranged & noise.sigma.any(axis=0)).any():
        raise ValueError(
            f"--failed needs a range for {objectives[unranged.argmax()]!r}, or an arm that seldom fails "
            "could be certified before its first failure. In --noise, give it clipped:LOW:HIGH"
        )
    return numbers_by_objective(failed, objectives, "--failed")


def _check_stored(file: Path, arms: list[str], shown: ResultFlags) -> None:
    """Refuse arms that a study has yet to be given, and a gate on one that it has retired."""
    study = po.Study.load(file)
    stored = list(study.arms or ())
    if stored and len(arms) > len(stored) and arms[: len(stored)] == stored:
        line = shlex.join(["paretoopt", "study", "add", str(file), arms[len(stored)]])
        raise ValueError(f"{file} has no arm {arms[len(stored)]!r} yet. Add it with `{line}`, and run again")
    result = study.result()
    if result.retired:
        shown.check(stored or arms, result.problem, result.retired)


def _keep_method(study: "po.Study", method: dict[str, Any], allow_change: bool) -> None:
    """Store how the calls are made and scored. Results that were made in another way must not be mixed in."""
    earlier, result = study.metadata.get("run", method), study.result()
    if earlier["command"] != method["command"] and result.samples > result.reused and not allow_change:
        raise ValueError(
            f"this study's results came from another command:\n  {shlex.join(earlier['command'])}\n"
            "If the new one measures the same thing, pass --allow-change. If not, choose another file"
        )
    for flag in ("failed", "timeout"):
        if earlier[flag] != method[flag] and result.failures.any() and not allow_change:
            was = f"no --{flag}" if earlier[flag] is None else f"--{flag} {earlier[flag]}"
            raise ValueError(
                f"this study has scored failures under {was}. To score the rest in another way, pass "
                "--allow-change"
            )
    study.metadata |= {"run": method}


def _identify(command: UserCommand, workers: int, **settings: Any) -> None:
    """Every call is made on a thread, so that no signal comes between a program's start and its guard."""
    try:
        with closing(command), ThreadPoolExecutor(workers) as threads, stop_on_signals() as stop:
            sample = functools.partial(command.call, stop)
            if not shows_progress():
                threading.Thread(target=_log_progress, args=(command, stop), daemon=True).start()
            po.identify(sample, **settings, executor=threads, workers=workers, progress=shows_progress())
    except SystemExit:
        note(f"stopped. {_RESUMES}")
        raise
    except CannotStart as error:
        raise OSError(str(error)) from None
    except CallError as error:
        advice = (
            "With --failed, such a call gets a score and the run goes on"
            if settings["failed"] is None
            else "No call of this arm has succeeded in this run, so --failed scores none"
        )
        raise ValueError(f"{error}\n{advice}. {_RESUMES}.") from None


def _log_progress(command: UserCommand, stop: threading.Event) -> None:
    """For a log, such as that of CI, which may end a job that is silent."""
    while not stop.wait(_QUIET):
        note(f"this run has the results of {counted(command.successes, 'call')} so far")
