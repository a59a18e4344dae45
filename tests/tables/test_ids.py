"""Lists of ids, as people save them."""

import pytest

import paretoopt as po

IDS = ["q17", "007", "naïve, $(x)", "-n", "1.50"]
LINES = "\n".join(IDS)
QUOTED = [f'"{id}"' for id in IDS]


def read(folder, name, content):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return po.tables.read_ids(folder / name)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("ids.txt", LINES),
        ("ids.txt", "\ufeff\r\n" + " \r\n\r\n".join(IDS) + "\r\n"),
        ("ids.txt", "\r".join(IDS)),
        ("ids", LINES.encode("utf-16")),
        ("ids.txt", "\n".join(QUOTED)),
        ("ids.csv", ",,\n".join([*QUOTED, "", ""])),
    ],
)
def test_a_list_however_it_is_saved(tmp_path, name, content):
    assert read(tmp_path, name, content) == IDS


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("ids.txt", f"instance_id\n{LINES}"),
        ("ids.csv", "weight;Task ID\n" + "".join(f"1,5;{id}\n" for id in IDS)),
        ("ids.csv", "repo_id,item\n" + "".join(f"x,{id}\n" for id in QUOTED)),
    ],
)
def test_a_title_is_no_id(tmp_path, name, content):
    with pytest.warns(UserWarning, match="taken for the title"):
        assert read(tmp_path, name, content) == IDS


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("ids.txt", "a\nb\n\na ", "lines 1 and 4 are both 'a'"),
        ("ids.txt", "\n \n", "no ids"),
        ("ids.csv", "item\n", "no ids"),
        ("ids.txt", "q1\tmath\n", "line 1 is no id"),
        ("ids.txt", "q1\n# the hard ones\nq2", "line 2 is no id"),
        ("ids.json", '["q1", "q2"]', "line 1 is no id"),
        ("ids.csv", "q1,math\nq2,law", "several columns"),
        ("ids.csv", "item\nq1,2", "line 2 has no id, or more cells"),
        ("ids.csv", 'item\n"q1\nq2\nq3', "is no id"),
        ("ids.csv", "Our test set\nitem\nq1", "delete the lines above"),
        ("ids.txt", "question\n1\n2\n3\n4\n5", "unlike the others"),
    ],
)
def test_what_is_in_doubt_is_refused(tmp_path, name, content, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, name, content)
