import math

import numpy as np
import pandas as pd
import pytest
from scipy.stats import pearsonr

from engagekit.analysis.report import write_report
from engagekit.analysis.report.correlation import correlate
from engagekit.core.events import Event
from engagekit.core.recording import Recording
from tests.support.handmade import START_S, lecture, opening, save, stream
from tests.support.outside import Page


def viewings(random, people, each, link=0.0):
    """People differ much in how they rate and in what they learn. Each sees some of eight videos."""
    person = np.repeat(np.arange(people), each)
    rating = random.normal(size=people)[person] + 0.5 * random.normal(size=len(person))
    gain = random.normal(size=people)[person] + 0.5 * random.normal(size=len(person)) + link * rating
    return rating, gain, person, np.arange(len(person)) % 8


def test_the_interval_and_p_are_those_of_statsmodels_with_errors_clustered_by_person():
    ols = pytest.importorskip("statsmodels.formula.api").ols
    rating, gain, person, _ = viewings(np.random.default_rng(0), 300, 4, link=-0.1)
    table = pd.DataFrame({"rating": rating / rating.std(), "gain": gain / gain.std()})
    fit = ols("gain ~ rating", table).fit(cov_type="cluster", cov_kwds={"groups": person}, use_t=True)
    found = correlate(rating, gain, person)
    assert found.r == pytest.approx(fit.params.rating)
    assert found.interval == pytest.approx(fit.conf_int().loc["rating"].tolist(), abs=0.004)
    assert math.log(found.p) == pytest.approx(math.log(fit.pvalues.rating), rel=0.1)


def test_without_a_link_at_most_7_percent_of_studies_find_one_where_pearsons_test_finds_many():
    random = np.random.default_rng(0)
    studies = [viewings(random, 12, 4) for _ in range(300)]
    assert np.mean([pearsonr(*study[:2]).pvalue < 0.05 for study in studies]) > 0.15
    assert np.mean([correlate(*study[:3]).p < 0.05 for study in studies]) <= 0.07
    assert np.mean([correlate(*study).p < 0.05 for study in studies]) <= 0.07
    assert np.mean([correlate(*viewings(random, 12, 4, link=2)[:3]).p < 0.05 for _ in range(30)]) > 0.9


def test_many_viewings_of_few_people_and_a_link_that_rests_on_one_person_get_no_p():
    few = correlate(*viewings(np.random.default_rng(0), 5, 8, link=1)[:3])
    lone = correlate(range(8), [0] * 7 + [1], range(8))
    assert np.isfinite([few.r, lone.r]).all()
    assert np.isnan([few.p, *few.interval, lone.p, *lone.interval]).all()


def test_the_page_counts_a_person_with_two_sessions_once(tmp_path):
    ratings, scores = [1, 2, 2, 1, 3, 2, 3, 4, 4, 5, 5, 4], [5, 4, 5, 5, 3, 4, 4, 2, 3, 1, 2, 1]
    for i, (rating, score) in enumerate(zip(ratings, scores, strict=True)):
        person, session, video = f"P{i // 2}", i % 2 + 1, "ab"[i % 2]
        quizzes = [
            Event(START_S + 90, "quiz", {"video": video, "phase": phase, "score": value, "out_of": 5})
            for phase, value in (("pre", 0), ("post", score))
        ]
        events = opening(person, session=str(session)) + lecture({60: str(rating)}, video) + quizzes
        save(Recording([stream("belt", 1, 10)], events), tmp_path / f"data/{person}/{session}/part-001.xdf")
    assert write_report(tmp_path / "data", tmp_path / "r.html", jobs=1) == []
    page = Page(tmp_path / "r.html")
    _, people, r, interval, p = next(row for row in page.rows if row[0] == "Across 12 viewings")
    independent = pearsonr(ratings, scores)
    low, high = map(float, interval.split(" to "))
    assert (people, float(r)) == ("6", pytest.approx(independent.statistic, abs=0.005))
    assert low < independent.confidence_interval().low < independent.confidence_interval().high < high < 0
    assert independent.pvalue < float(p) < 0.05
    assert "too few videos for an interval" in page.text
