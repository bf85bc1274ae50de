"""The cache: its size, its options, and sharing and pruning it."""

import shutil
from types import SimpleNamespace

import numpy as np
import pytest
import zarr
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from projects import Project, read, work_done
from segfuse.errors import SegfuseError
from segfuse.pipeline.disk import require_space
from segfuse.pipeline.run import Run
from segfuse.storage import memo

SMALL = {"factory": "nets:Small"}


def files_in(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


def test_real_maps_are_small_exact_and_foreseen(lesson, test_data):
    lesson.draw((1024, 2048))
    teachers = sorted(path for path in (test_data / "data/full-size").iterdir() if path.is_dir())
    (lesson.folder / "it").mkdir()
    teacher, foreseen = {"predictions": "it"}, 0
    for source in teachers:
        for suffix in ("png", "npz"):
            shutil.copyfile(source / f"frame0.{suffix}", lesson.folder / f"it/00.{suffix}")
        plan = lesson.plan(teacher, classes="cityscapes")
        foreseen += require_space(Run(plan.config), plan.pending_writers())
        [(labels, softmax)] = lesson.predict(teacher)
        assert_array_equal(labels, read(source / "frame0.png"))
        assert_array_equal(softmax, np.load(source / "frame0.npz")["probabilities"])
    cache = lesson.project.output / "cache"
    size = sum(file.stat().st_size for file in files_in(cache))
    assert size < 2.5e6 * len(teachers)
    assert size < foreseen < 1.3 * size
    assert len([*cache.glob("labels/*/*"), *cache.glob("softmax/*/*")]) == 4 * len(teachers)


def test_a_smaller_softmax_or_none(lesson):
    [bare], *_ = lesson.predict(SMALL, softmax_scale=0)
    assert not list((lesson.project.output / "cache").glob("softmax*"))
    (labels, full), *_ = lesson.predict(SMALL, softmax_scale=1)
    (_, quarter), *_ = lesson.predict(SMALL, softmax_scale=0.25)
    assert_array_equal(bare, labels)
    assert np.abs(quarter - full.reshape(3, 12, 4, 16, 4).mean((2, 4))).max() <= 1
    members = dict(zarr.open(lesson.project.output / "cache", mode="r").members())
    assert members.keys() == {"claims", "labels", "softmax", "softmax-0.25"}


def test_a_run_stops_if_the_disk_is_too_small_for_what_is_missing(lesson, monkeypatch):
    lesson.draw(*[(20, 30)] * 9)
    assert lesson.plan(SMALL).growth > 200_000
    lesson.predict(SMALL)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=200_000))
    lesson.plan(SMALL)
    with pytest.raises(SegfuseError, match=r"needs about .* which has 200.0 kB free"):
        lesson.plan(SMALL | {"flip": True})


def test_two_runs_share_a_cache_and_pruning_spares_both(segfuse, tmp_path):
    cache = tmp_path / "cache"
    first, second = (Project(tmp_path / name).create() for name in ("first", "second"))

    def run(project, *names):
        teachers = {name: {"predictions": name} for name in names}
        config = {"cache": str(cache), "fusion": {"method": "pixel"}, "teachers": teachers}
        return work_done(project.run("labels", **config)).keys() - {"fused"}

    def count():
        return len(list((cache / "labels").glob("*/zarr.json")))

    assert run(first, "roadie", "skyer") == {"roadie", "skyer"}
    assert run(second, "skyer", "carer") == {"carer"}
    assert run(first, "carer") == set()
    shown = segfuse("cache", first.file)
    assert "skyer: 5 images" in shown[shown.index(f"Used by {second.output}") :]
    assert "Unused, for --prune: 5 images" in shown
    assert count() == 15

    notes = [folder / "notes.txt" for folder in (cache / "labels").glob("*/")]
    for note in notes:
        note.write_text("mine")
    assert "Pruned: 5 images" in segfuse("cache", cache, "--prune")

    shutil.rmtree(second.output)
    assert "(gone: see --forget)" in segfuse("cache", cache, "--prune")
    assert count() == 10
    assert "does not use" in segfuse("cache", cache, "--forget", tmp_path, fails=True)
    segfuse("cache", cache, "--prune", "--forget", second.output)
    assert count() == 5
    assert run(first, "carer") == set()
    assert all(note.exists() for note in notes)
    assert "no segfuse cache" in segfuse("cache", first / "images", "--prune", fails=True)


@given(st.dictionaries(st.text(), st.binary(min_size=16, max_size=16)), st.integers(0, 9))
def test_the_memo_of_digests_is_a_dict_that_forgets_what_goes_unused(entries, most_loose):
    first, second, third = memo.Memo(), memo.Memo(), memo.Memo()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(memo, "MOST_LOOSE", most_loose)
        for text, value in entries.items():
            assert first.get(text) is None
            first.put(text, value)
    assert {text: first.get(text) for text in entries} == entries
    second.load(first.dump())
    used = {text: second.get(text) for text in list(entries)[::2]}
    third.load(second.dump())
    assert [third.get(text) for text in entries] == [used.get(text) for text in entries]
    assert used.items() <= entries.items()
