from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest

import paretoopt as po
from paretoopt.arranging import as_setting
from paretoopt.inputs import as_floats, as_means, as_vector


@pytest.mark.parametrize("unit", ["ms", "us", "ns"])
def test_a_duration_counts_in_seconds(unit):
    times = np.array([1500, 250], "timedelta64[ms]").astype(f"timedelta64[{unit}]")
    for given in (times, list(times), pd.Series(times), pd.Index(times), list(pd.Series(times))):
        assert as_vector(given, 2, None, "x").tolist() == [1.5, 0.25]
    assert as_means(pd.DataFrame({"t": times})).values.tolist() == [[1.5], [0.25]]
    assert as_means(pd.DataFrame({"t": times, "n": [3, 4]})).values.tolist() == [[1.5, 3], [0.25, 4]]
    assert as_floats([times, np.array([3, 4])], "x").tolist() == [[1.5, 0.25], [3, 4]]
    assert as_floats([times[0], 3], "x").tolist() == [1.5, 3]
    assert as_setting({"t": times[0], "u": timedelta(minutes=1)}, "sigma") == {"t": 1.5, "u": 60}
    np.testing.assert_equal(as_floats(np.ma.array(times, mask=[False, True]), "x"), [1.5, np.nan])


def test_a_missing_duration_is_missing():
    for given in (pd.to_timedelta([None, "1s"]), [pd.NaT, 1]):
        np.testing.assert_equal(as_floats(given, "x"), [np.nan, 1])


@pytest.mark.parametrize("unit", ["s", "ns"])
def test_a_date_is_refused(unit):
    days = np.array(["2024-01-01", "2024-01-02"], f"datetime64[{unit}]")
    frames = [pd.DataFrame({"day": days}), pd.DataFrame({"x": [1, 2], "day": days})]
    frames.append(pd.DataFrame({"day": pd.Series(days).dt.tz_localize("UTC")}))
    for given in (days[:, None], [days, [1, 2]], [[date(2024, 1, 1)]], *frames):
        with pytest.raises(TypeError, match="the date 2024-01-01"):
            as_means(given)


def test_a_study_is_told_durations_in_seconds(tmp_path):
    study = po.Study(["a", "b"], ["time"], noise=po.Gaussian())
    study.tell(pd.DataFrame({"arm": ["a", "b"], "time": np.array([1_500_000_000, 0], "m8[ns]")}))
    study.tell("b", timedelta(seconds=2))
    study.export(tmp_path / "told.csv")
    assert pd.read_csv(tmp_path / "told.csv")["time"].tolist() == [1.5, 0, 2]
