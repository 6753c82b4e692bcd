from itertools import permutations

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

from cogtrace.discovery import covariance
from cogtrace.discovery.covariance import Residuals, clusters, group_variance, is_real, residuals_of
from cogtrace.model.answers import Answers

from simulated import marks_on_domains


def residuals(marks, repeats=1):
    students, items = marks.shape
    item = np.tile(np.arange(items, dtype=np.int32), students * repeats)
    answers = Answers(items * repeats * np.arange(students + 1), item, np.tile(marks, repeats).ravel() * 1.0, items)
    return residuals_of(answers, gaussian=False)


def test_the_variance_and_its_error_are_those_of_sums_over_every_pair():
    rng, group = np.random.default_rng(0), np.array([0, 0, 1, 1, 1, -1])
    residual, uncertainty, variance = tables = rng.random((3, 30, 6)) * (rng.random((30, 6)) < 0.7)
    products, information = np.zeros((2, 2, 30))
    for one, other in permutations(range(6), 2):
        side = int(group[one] != group[other])
        products[side] += residual[:, one] * residual[:, other] + uncertainty[:, one] * uncertainty[:, other]
        information[side] += variance[:, one] * variance[:, other]

    def contrast(weight):
        inside, across = (products @ weight) / (information @ weight)
        return inside - across

    influence = [(contrast(1 + 1e-6 * student) - contrast(np.ones(30))) / 1e-6 for student in np.eye(30)]
    found = group_variance([(Residuals(*map(sparse.csr_array, tables)), group)])
    assert_allclose(found, [contrast(np.ones(30)), np.linalg.norm(influence)], rtol=1e-4, atol=0)


@pytest.mark.parametrize("sd", [0, 0.5])
def test_the_effect_size_is_the_variance_of_the_groups_own_factors(sd):
    marks, domain = marks_on_domains(3000, 3, 10, sd)
    found = group_variance([(residuals(marks), domain)])
    assert found.mean == pytest.approx(sd**2, abs=0.05)
    assert is_real(found) == (sd > 0)


def test_repeats_are_no_further_evidence():
    marks, domain = marks_on_domains(100, 2, 6, 0.8)
    once, thrice = (group_variance([(residuals(marks, repeats), domain)]) for repeats in (1, 3))
    assert once == thrice


def test_domains_are_found_and_rarer_items_join_them(monkeypatch):
    monkeypatch.setattr(covariance, "_MOST_ITEMS", 18)
    marks, domain = marks_on_domains(1000, 3, 8, 1.2)
    two, many = clusters(residuals(marks), np.random.default_rng(0))
    assert adjusted_rand_score(many, domain) == 1
    assert len(set(two)) == 2
