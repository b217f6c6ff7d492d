"""Height maps as people save them, and those that are refused."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from terrain_samples import RAMP, mapped, sounded, step

import lope


def save_as(name, heights):
    if name.endswith(".npy"):
        np.save(name, heights)
    else:
        Image.fromarray(heights).save(name)
    return name


@pytest.mark.parametrize(
    ("name", "heights"),
    [
        ("grey.png", np.uint8(40 + 200 * RAMP + 0.5)),
        ("colour.PNG", np.uint8(np.dstack([200 * RAMP + 0.5, 100 * RAMP + 0.5, 0 * RAMP]))),
        ("16-bit.png", np.uint16(30_000 + 20 * RAMP + 0.5)),
        ("float.tif", np.float32(RAMP - 5)),
        ("surveyed.npy", 1e7 + RAMP),
        ("whole.npy", np.int8(200 * RAMP - 100)),
        ("one-row.npy", RAMP[:1]),
        ("large.npy", np.tile(np.linspace(0, 1, 3000, dtype=np.float32), (1100, 1))),
    ],
)
def test_a_height_map_works_as_people_save_it(make, name, heights):
    envs = make({"kind": "stairs", "file": save_as(name, heights), "size": [20, 10], "height": 2})
    places = envs.body.size * np.array([-9.999, -5 + 4j, 0, 7.5 - 4j, 9.999])
    measured = sounded(envs.body.model, places) / envs.body.size
    np.testing.assert_allclose(measured, [0, 0.5, 1, 1.75, 2], atol=0.02)


def test_a_maps_top_row_lies_toward_y_and_a_blank_one_is_level(make):
    envs = make(mapped(np.array([[1.0, 1], [0, 0]])))
    assert np.diff(sounded(envs.body.model, [-1j, 1j])) == pytest.approx(0.1)
    envs = make(mapped(np.full((9, 9), 3)))
    assert sounded(envs.body.model, [0j, 1 + 1j]) == pytest.approx(0)
    assert not any(step(envs).ended[0] for _ in range(10))


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (np.zeros((0, 4)), "must have rows and columns|cannot read"),
        (np.zeros(7), r"must have rows and columns of numbers, not shape \(7,\)"),
        (np.array([["a", "b"]]), "must have rows and columns of numbers"),
        (np.array([[{}, {}]]), "cannot read the height map"),
        (np.full((3, 3), np.nan), "NaN or infinity at 9 of its 9 points"),
        (np.array([[0, 1], [np.inf, 0]]), "NaN or infinity at 1 of"),
        ("", "cannot read the height map"),
        ("1 2 3", "cannot read the height map"),
    ],
)
def test_a_bad_height_map_is_refused(make, content, reason):
    names = ["map.npy", "map.png"] if isinstance(content, str) else [save_as("map.npy", content)]
    for name in names:
        if isinstance(content, str):
            Path(name).write_text(content)
        with pytest.raises(lope.LopeError, match=reason):
            make({"file": name, "size": [20, 20]})


def test_a_huge_height_map_is_refused_before_it_is_read(make):
    np.lib.format.open_memmap("huge.npy", "w+", np.uint8, (20_000, 20_000))
    Image.new("1", (10_001, 10_001)).save("huge.png", compress_level=1)
    for name in ("huge.npy", "huge.png"):
        with pytest.raises(lope.LopeError, match="scale it down"):
            make({"file": name, "size": [20, 20]})


@pytest.mark.parametrize("training", [True, False])
def test_training_may_start_all_over_a_map_and_evaluation_starts_in_its_middle(make, training):
    np.save("site.npy", np.arange(12.0).reshape(3, 4))
    terrain = {"file": "site.npy", "size": [200, 40], "train_anywhere": True}
    envs = make(terrain, count=40, training=training)
    spread = np.ptp(envs.now.position[:, :2], axis=0) / envs.body.size
    assert (spread > [150, 20]).all() if training else (spread < 0.1).all()
    assert not envs.now.at_edge.any()
