import pytest

from paretoopt.tables.reader import read_table
from paretoopt.tables.request import Layout
from support.tables import NAMED


@pytest.fixture
def read(tmp_path):
    def read(content, request=NAMED, **layout):
        path = tmp_path / "t.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, request, Layout(**layout))

    return read


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
