"""No process is left running, whatever ends the call or paretoopt."""

import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

import paretoopt as po
from paretoopt.cli.process import KEPT, Programs, Stopped
from paretoopt.cli.user_command import UserCommand

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="run needs process groups")

STUBBORN = "trap '' TERM; sleep 600 & echo $! $$ >> pids"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def words_in(name):
    return Path(name).read_text().split() if os.path.exists(name) else []


def wait_for(condition):
    end = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < end
        time.sleep(0.02)


def all_have_ended():
    psutil = pytest.importorskip("psutil")
    assert words_in("pids")
    for pid in words_in("pids"):
        try:
            if psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE:
                return False
        except psutil.NoSuchProcess:
            pass
    return True


@pytest.mark.parametrize("wrapper", [[], ["timeout", "600"]], ids=["plain", "in a group of its own"])
def test_a_timeout_kills_the_whole_call(wrapper):
    if wrapper and not shutil.which("timeout"):
        pytest.skip("there is no timeout program")
    ended = Programs().run([*wrapper, "sh", "-c", f"{STUBBORN}; wait"], 0.5, threading.Event())
    assert ended.status is None
    wait_for(all_have_ended)


def test_a_call_that_is_out_of_time_may_clean_up_but_gives_no_result():
    script = "trap 'touch cleaned; echo 1; exit 0' TERM; sleep 600 & wait"
    with pytest.raises(ValueError, match="ended by --timeout"):
        UserCommand(["sh", "-c", script], ["a"], ["x"], 0.5).call(threading.Event(), 0)
    assert os.path.exists("cleaned")


def test_a_grandchild_that_holds_the_pipe_is_not_waited_for():
    ended = Programs().run(["sh", "-c", f"{STUBBORN}; echo 1"], None, threading.Event())
    assert (ended.status, ended.output.data) == (0, b"1\n")
    wait_for(all_have_ended)


def test_what_a_call_leaves_is_told_to_end_and_at_last_is_killed():
    programs, stop = Programs(), threading.Event()
    programs.run(["sh", "-c", "sleep 600 >&- 2>&- & echo $! >> pids"], None, stop)
    wait_for(all_have_ended)
    programs.run(["sh", "-c", f"exec >&- 2>&-; {STUBBORN}"], None, stop)
    assert programs.run(["true"], None, stop).status == 0
    programs.close()
    wait_for(all_have_ended)


def test_endless_output_fills_no_memory():
    ended = Programs().run(["yes"], 0.3, threading.Event())
    assert ended.status is None
    assert len(ended.output.data) <= 2 * KEPT


def test_a_call_that_a_signal_reaches_just_before_paretoopt_is_no_failure():
    stop = threading.Event()
    threading.Timer(0.1, stop.set).start()
    with pytest.raises(Stopped):
        UserCommand(["sh", "-c", "kill $$"], ["a"], ["x"], None).call(stop, 0)


@pytest.mark.parametrize(
    ("name", "prefix"),
    [("SIGINT", ""), ("SIGTERM", ""), ("SIGHUP", ""), ("SIGKILL", ""), ("SIGTERM", "trap '' INT HUP;")],
)
def test_a_signal_loses_no_finished_call_and_scores_none_that_it_ends(name, prefix):
    script = f'if [ "$(wc -l < calls)" -ge 5 ]; then {STUBBORN}; wait; fi; echo "$1$2" >> calls; echo 1'
    flags = "s.db --arms a,b --objectives x --noise bernoulli --items 50 --workers 2 --failed 0 --expect a"
    line = [sys.executable, "-m", "paretoopt", "run", *flags.split(), "--", "sh", "-c", script, "sh"]
    Path("calls").touch()
    with subprocess.Popen(
        ["sh", "-c", f'{prefix} exec "$@"', "sh", *line, "{arm}", "{item}"],
        stderr=subprocess.PIPE,
        env=os.environ | {"PARETOOPT_JIT": "never"},
    ) as paretoopt:
        try:
            wait_for(lambda: len(words_in("pids")) == 4)
            if prefix:
                paretoopt.send_signal(signal.SIGHUP)  # As under nohup, this is not what ends it.
            paretoopt.send_signal(number := getattr(signal, name))
            errors = paretoopt.communicate(timeout=60)[1].decode()
        finally:
            paretoopt.kill()
    wait_for(all_have_ended)
    assert paretoopt.returncode == (-number if name == "SIGKILL" else 128 + number)
    assert name == "SIGKILL" or "the same command resumes" in errors
    assert "Traceback" not in errors
    study = po.Study.load("s.db")
    assert (study.samples, len(study.pending)) == (len(words_in("calls")), 2)
    assert not study.result().failures.any()
