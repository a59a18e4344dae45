"""The list of commands."""

from copy import copy
from typing import Annotated, Any

from typer import Exit, Option, Typer
from typer.core import TyperCommand, TyperOption

from paretoopt.cli import study
from paretoopt.cli.analyze import analyze
from paretoopt.cli.demo import demo
from paretoopt.cli.means import plan, solve
from paretoopt.cli.run import run
from paretoopt.cli.simulate import simulate
from paretoopt.cli.verify import verify

# Plain help, because drawing it with Rich takes longer than all the rest of --help.
app = Typer(rich_markup_mode=None, add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)


class _Command(TyperCommand):
    """Refuses two different values for a flag that takes one. Typer would keep the last."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        parser = self.make_parser(ctx)
        options = [copy(p) for p in self.params if isinstance(p, TyperOption) and not p.multiple]
        for option in options:
            option.multiple = True
            option.add_to_parser(parser, ctx)
        given = parser.parse_args(list(args))[0]
        for option in options:
            values = given.get(option.name or "")
            if isinstance(values, list) and len(set(values)) > 1:
                flag = "/".join(option.opts + option.secondary_opts)
                advice = ", with commas between the items of a list" if not option.is_flag else ""
                raise ValueError(f"{flag} is given more than once. Give it once{advice}")
        return super().parse_args(ctx, args)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"paretoopt {version('paretoopt')}")
        raise Exit


@app.callback()
def paretoopt(
    version: Annotated[bool, Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Identify a Pareto front from noisy samples, with a proved error rate."""


for command in (demo, run, analyze, plan, simulate, solve, verify):
    app.command()(command)
app.add_typer(study.app, name="study")
for registered in (*app.registered_commands, *study.app.registered_commands):
    registered.cls = _Command
