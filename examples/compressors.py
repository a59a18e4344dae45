"""Measure Python's compressors on the 60 largest modules of its standard library.

    python examples/compressors.py bzip2 7    # one compressor on one file, for `paretoopt run`
    python examples/compressors.py            # all of them on 20 files, as in compressors.csv

`percent` is the compressed size over the original, and `ms_per_mb` the processor time that compressing took.
"""

import bz2
import lzma
import random
import sys
import sysconfig
import time
import zlib
from functools import partial
from pathlib import Path

COMPRESSORS = {
    "zlib-1": partial(zlib.compress, level=1),
    "zlib-6": partial(zlib.compress, level=6),
    "bzip2": bz2.compress,
    "xz-0": partial(lzma.compress, preset=0),
    "xz-6": partial(lzma.compress, preset=6),
}
MODULES = Path(sysconfig.get_path("stdlib")).glob("*.py")
FILES = sorted(MODULES, key=lambda path: (-path.stat().st_size, path.name))[:60]


def measure(name: str, path: Path) -> tuple[float, float]:
    data = path.read_bytes()
    start = time.process_time()
    size = len(COMPRESSORS[name](data))
    seconds = time.process_time() - start
    return round(100 * size / len(data), 2), round(1e9 * seconds / len(data), 1)


def print_table() -> None:
    rng = random.Random(0)
    print("compressor,file,percent,ms_per_mb")
    for path in rng.sample(FILES, 20):
        for name in rng.sample(list(COMPRESSORS), len(COMPRESSORS)):
            print(name, path.name, *measure(name, path), sep=",")


if sys.argv[1:]:
    compressor, item = sys.argv[1:]
    print(*measure(compressor, FILES[int(item)]))
else:
    print_table()
