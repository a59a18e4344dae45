"""Write a file whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO


@contextmanager
def replacing(path: str, encoding: str) -> Iterator[TextIO]:
    """A draft that takes the file's place, and its permissions, once it is complete and on the disk."""
    target = os.path.realpath(path)
    try:
        with tempfile.TemporaryDirectory(prefix=".draft-", dir=os.path.dirname(target)) as folder:
            draft = os.path.join(folder, "draft")
            with open(draft, "w", encoding=encoding, newline="") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            if os.path.exists(target):
                shutil.copymode(target, draft)
            os.replace(draft, target)
    except OSError as error:
        raise OSError(error.errno, f"{error.strerror}. Nothing was written", path) from None
