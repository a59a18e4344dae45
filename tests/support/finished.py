"""Finished tables, made from arrays."""

import numpy as np
import pandas as pd

import paretoopt as po

UNKNOWN = po.Gaussian("unknown")


def table_of(values, keep=None):
    """From arms × blocks × objectives. The arms are A, B, …, and the objectives x, y and z."""
    values = np.atleast_3d(np.asarray(values, float))
    arm, block = np.indices(values.shape[:2]).reshape(2, -1)
    table = pd.DataFrame(values.reshape(len(arm), -1), columns=list("xyz")[: values.shape[2]])
    table = table.assign(arm=[chr(65 + k) for k in arm], field=block)
    return table if keep is None else table[np.ravel(keep)]


def analyzed(table, **options):
    """One look at such a table."""
    objectives = [name for name in "xyz" if name in table]
    return po.analyze(table, **{"arm": "arm", "objectives": objectives, "once": True} | options)


def ends(result):
    return result.differences[["low", "high"]].to_numpy()
