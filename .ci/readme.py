"""Run a README's Python blocks as one script, and its `paretoopt` commands, in the current folder."""

import re
import subprocess
import sys
from pathlib import Path


def blocks(text: str, language: str) -> str:
    return "\n".join(re.findall(rf"^```{language}\b.*?\n(.*?)^```", text, re.DOTALL | re.MULTILINE))


def main() -> None:
    text = Path(sys.argv[1]).read_text("utf-8")
    script = blocks(text, "python")
    commands = re.findall(
        r"(?:^|uv run )(paretoopt .*)", blocks(text, "sh").replace("\\\n", ""), re.MULTILINE
    )
    if not script or "paretoopt demo" not in commands:
        sys.exit("The README's examples or its demo were not found.")
    Path("readme_examples.py").write_text(script, "utf-8")
    for command in [*commands, "python readme_examples.py"]:
        subprocess.run(command, shell=True, check=True, stdout=subprocess.DEVNULL)


if __name__ == "__main__":
    main()
