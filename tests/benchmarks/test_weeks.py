import numpy as np

from benchmarks.weeks import EASY_WEEK, MAX_ERROR, clusters, weekly_job


def test_twelve_weekly_files_lose_no_answer_and_each_week_is_certified_cheaply(tmp_path):
    weeks = list(weekly_job(*clusters(5000, 0), 500, tmp_path, 0, batch_size=50, method="logistic"))
    assert len(weeks) == 13
    assert [week.lost_or_moved for week in weeks] == [0] * 13
    assert max(error for week in weeks for error in week.errors.values()) <= MAX_ERROR
    assert len(weeks[-1].errors) >= 8  # The first weeks are too small for an audit.
    assert weeks[-1].certified > 0.95
    assert np.median([week.answers for week in weeks[1:]]) <= EASY_WEEK
