"""Each compiled form equals the declared one, or a plain NumPy version."""

import numpy as np
import pandas as pd
import pytest

from lfe_plugins.benchmark.experiments.speed.screening import (
    all_pairs,
    arithmetic_candidates,
    screen_in_numpy,
)
from lfe_plugins.search.candidates.pairs import COLUMN_INPUTS, FORMS
from lfe_plugins.search.screen import kernels
from lfe_plugins.transformations.nearest import nearest
from lfe_plugins.transformations.neighbours import nearest_in_numpy


@pytest.fixture(scope="module", params=[2, 3], ids=["binary", "multiclass"])
def pairs(request):
    random = np.random.default_rng(request.param)
    X = pd.DataFrame(
        {
            "normal": random.normal(size=801),
            "gappy": np.where(random.random(801) < 0.2, np.nan, random.exponential(size=801)),
            "small": random.integers(-2, 3, 801),
            "epoch": 1.7e9 + random.normal(size=801),
            "town": random.choice(list("abcdefghijklmnop"), 801),
            "street": pd.Categorical(random.integers(0, 150, 801)),
        }
    )
    score = X.normal * X.small + random.normal(size=801)
    return all_pairs(X, pd.qcut(score, request.param, labels=False), keep_rows=True)


def test_the_screen_equals_numpy(pairs):
    which, forms = arithmetic_candidates(pairs)
    gains = pairs.screen(which, forms)
    assert gains.max() > 10
    np.testing.assert_allclose(gains, screen_in_numpy(pairs, which, forms), rtol=0.005, atol=0.02)


@pytest.mark.parametrize(
    "form", [f for f in FORMS if not f.transformation.reads_label], ids=lambda form: form.name
)
def test_the_kernel_builds_what_the_feature_declares(pairs, form):
    which = np.flatnonzero(pairs.applicable[:, FORMS.index(form)])
    candidates = pairs.candidates(which, np.full(len(which), FORMS.index(form)))
    assert candidates or form.name == "group_mean_reversed"  # Only if a key outranks a number.
    for candidate in candidates:
        # With rows kept, a group's means are not rounded.
        values = pairs.space.builder.values(candidate.feature).astype(np.float32)
        bins = np.empty_like(candidate.bins)
        kernels.bin_values(values, pairs.residual.probes, bins)
        # A scaled form's factor is rounded for the formula, which may move a row across an edge.
        if "scaled" not in form.name or np.nanmax(np.abs(values)) < 1e6:
            assert np.mean(bins == candidate.bins) >= (0.98 if "scaled" in form.name else 1)


def test_the_sketch_ends_each_column_with_its_importance(pairs):
    roots = np.sqrt([operand.importance for operand in pairs.operands])
    found = pairs.sketch()[:, [COLUMN_INPUTS - 1, 2 * COLUMN_INPUTS - 1]]
    np.testing.assert_allclose(found, np.c_[roots[pairs.first], roots[pairs.second]], rtol=1e-6)


def test_a_rate_comes_from_other_blocks():
    cells, truth = np.array([0, 0, 1, 0, 1], np.int32), np.array([1, 1, 0, 0, 1], np.float32)
    rates = np.empty(5, np.float32)
    kernels.build_rate(cells, 2, truth, np.ones(5), np.array([0, 3, 5]), 1.0, 1, rates)
    np.testing.assert_allclose(rates, [0.6 / 2, 0.6 / 2, 1.6 / 2, 2.6 / 3, 0.6 / 2], rtol=1e-6)
    kernels.build_rate(cells, 2, truth, np.ones(5), np.array([0, 3, 5]), 1.0, 3, rates)
    np.testing.assert_allclose(rates[[2, 4]], 0.6, rtol=1e-6)  # Their cell is too rare.


def test_a_rate_gains_only_where_it_rises(pairs):
    residual = pairs.residual
    rising = residual.bins(residual.gradients[0])
    falling = residual.bins(-residual.gradients[0])
    gains = residual.gains(np.array([rising, falling]), np.array([0, 0]))
    assert gains[0] > 100
    assert abs(gains[1]) < 1e-6


@pytest.mark.parametrize("levels", [5, 300])
def test_a_cross_numbers_each_combination_once(levels):
    a, b = np.random.default_rng(0).integers(0, levels, (2, 500)).astype(np.int32)
    cells = np.empty(500, np.int32)
    assert kernels.cross(a, b, cells) > cells.max()
    assert (pd.factorize(cells)[0] == pd.factorize(a * levels + b)[0]).all()


@pytest.mark.parametrize("seed", range(12))
def test_compiled_neighbours_equal_numpy(seed):
    random = np.random.default_rng(seed)
    size, columns = random.choice([3, 130, 700]), random.integers(1, 6)
    reach = random.choice([2, 4_000])  # The smaller is nearly all ties.
    points, queries = (
        random.integers(-2, reach, shape).astype(np.int16)
        for shape in ((columns, size), (20, columns))
    )
    marks, point_marks = (random.integers(0, 1 + seed, n).astype(np.int32) for n in (20, size))
    mismatch = (random.integers(0, 2, columns) * 700).astype(np.int16)
    radii = random.integers(-1, reach, 20).astype(np.int16)
    arguments = (
        queries,
        marks,
        radii,
        points,
        point_marks,
        mismatch,
        int(min(size, 48)),
        bool(seed % 2),
    )
    np.testing.assert_array_equal(nearest(*arguments), nearest_in_numpy(*arguments))
