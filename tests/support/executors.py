"""Executors for the tests of `identify`."""

from concurrent.futures import Executor, Future

import pytest


class AtOnce(Executor):
    """Runs each call inside `submit`."""

    def submit(self, function, *arguments):
        future = Future()
        try:
            future.set_result(function(*arguments))
        except Exception as error:
            future.set_exception(error)
        return future


def dask_client(folder):
    """A cluster of eight threads in this process."""
    return pytest.importorskip("distributed").Client(
        processes=False,
        n_workers=1,
        threads_per_worker=8,
        host="127.0.0.1",
        protocol="tcp",
        dashboard_address=None,
        local_directory=str(folder),
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    )
