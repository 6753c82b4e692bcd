import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cogtrace
from cogtrace import storage

FORMATS = Path(__file__).parent / "formats"
FIRST, MODEL = (FORMATS / f"simulated_version_{version}.cogtrace" for version in (1, storage.VERSION))


def rewritten(folder, name, change, model=MODEL):
    with zipfile.ZipFile(model) as source, zipfile.ZipFile(folder / "changed.cogtrace", "w") as target:
        assert name in source.namelist()
        for each in source.namelist():
            if each != name or change is not None:
                target.writestr(each, change(source.read(each)) if each == name else source.read(each))
    return folder / "changed.cogtrace"


@pytest.mark.parametrize("version", range(1, storage.VERSION + 1))
def test_every_format_version_has_a_file_to_keep_it_readable(version):
    assert (FORMATS / f"simulated_version_{version}.cogtrace").is_file()


def test_a_newer_format_is_refused(tmp_path):
    path = rewritten(tmp_path, "manifest.json", lambda data: json.dumps(json.loads(data) | {"version": 99}))
    with pytest.raises(cogtrace.InputError, match=r"newer format \(version 99\).*Upgrade"):
        cogtrace.load(path)


def with_fields(**values):
    return "manifest.json", lambda data: json.dumps(json.loads(data) | values)


def with_map_fields(**values):
    def change(data):
        manifest = json.loads(data)
        manifest["maps"][-1] |= values
        return json.dumps(manifest)

    return "manifest.json", change


def filled_with(value):
    return lambda data: np.full(len(data) // 8, value).tobytes()


def cut_short(data):
    return data[:-8]


IN_ANY_FORMAT = [
    ("manifest.json", lambda data: b"[]"),
    with_fields(items=["a"]),
    with_fields(maps=[]),
    with_map_fields(skills=1000),
    with_map_fields(rho=None),
    ("maps/0/skill", filled_with(1000)),
    ("maps/0/skill", filled_with(-1)),
    ("maps/0/offsets", filled_with(0)),
    ("maps/0/level", filled_with(np.nan)),
    ("maps/0/rates", cut_short),
    ("maps/0/ability", lambda data: data[:-16]),
]
IN_FORMAT_1 = [
    with_fields(members=[]),
    with_fields(members=[{"map": 0, "drift": 2, "weight": 1}]),
    ("tuning", cut_short),
]
IN_FORMAT_2 = [
    with_fields(texts=["a"]),
    with_fields(topics=[]),
    ("topic", filled_with(2)),
    ("topic_confidence", cut_short),
    with_fields(reading={"options": {"layout": "tall"}, "outcome": None}),
    with_fields(reading={"options": {"recode": 1}, "outcome": "score"}),
    with_map_fields(drift=-1),
    with_map_fields(variance=1),
    ("maps/1/skill", filled_with(1000)),
    ("maps/1/ability", lambda data: np.array([0.0, 1.0]).tobytes()),
    ("usual/outcome", None),
    with_fields(repeats=None),
    with_fields(repeats=-1),
    with_fields(summary={"settings": {"mastery_level": 70}}),
    *[(f"links/{name}", change) for name in ("offsets", "item", "weight") for change in (None, cut_short)],
    ("links/item", filled_with(9)),
    ("links/item", filled_with(-1)),
    ("links/weight", filled_with(np.inf)),
    ("links/offsets", lambda data: b""),
    ("links/offsets", lambda data: data[:8] + data[-8:]),  # fewer rows than there are linked items
    ("links/offsets", lambda data: data[:8] + data[-8:] + data[16:]),  # out of order
    ("links/offsets", lambda data: data + data[-8:]),
    *[
        (name, change)
        for name in ("blend", "usual/outcome", "maps/0/history", "maps/1/discrimination")
        for change in (cut_short, filled_with(np.nan), lambda data: b"", lambda data: data + data[:8])
    ],
]


@pytest.mark.parametrize(
    ("model", "name", "change"),
    [(FIRST, *each) for each in IN_ANY_FORMAT + IN_FORMAT_1] + [(MODEL, *each) for each in IN_ANY_FORMAT + IN_FORMAT_2],
)
def test_inconsistent_contents_are_refused(tmp_path, model, name, change):
    with pytest.raises(cogtrace.InputError, match="damaged"):
        cogtrace.load(rewritten(tmp_path, name, change, model))


@given(place=st.floats(0, 1, exclude_max=True), cut=st.booleans())
def test_a_damaged_file_is_refused_or_unharmed(tmp_path_factory, place, cut):
    data, path = bytearray(MODEL.read_bytes()), tmp_path_factory.mktemp("damaged") / "model.cogtrace"
    data[int(place * len(data))] ^= 0x55
    path.write_bytes(data[: int(place * len(data))] if cut else data)
    try:
        outcome = cogtrace.load(path).parameters_.equals(cogtrace.load(MODEL).parameters_)
    except cogtrace.InputError as error:
        outcome = "damaged" in str(error)
    assert outcome


def test_a_file_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(storage, "MOST_BYTES", 100)
    with pytest.raises(cogtrace.InputError, match="the limit for a model file"):
        cogtrace.load(MODEL)
