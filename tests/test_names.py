"""Names of skills and topics, and the features of item text. All the text is invented."""

import shutil
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from huggingface_hub import hf_hub_download
from scipy import sparse

from cogtrace import CognitiveTracer, InputError, load
from cogtrace.fitting.encoder import encoder_features
from cogtrace.fitting.markup import plain_text
from cogtrace.fitting.text import word_features
from cogtrace.model.answers import Answers
from cogtrace.results.names import Clues, Named, course_places, name_groups

from simulated import CLAMPED, log_of

ENCODER = "Xenova/all-MiniLM-L6-v2"
GROUP = np.repeat([0, 1, 2], 4)
IDS = pl.Series([f"q{number}" for number in range(12)])


def names(ids=IDS, texts=None, earlier=None, **clues):
    texts = None if texts is None else pl.Series(texts)
    return name_groups(GROUP, 3, "topic", Clues(pl.Series(ids), texts, **clues), earlier).to_list()


def bank(template, subjects):
    return [template.format(subject=subject, number=number) for subject in subjects for number in range(4)]


@pytest.mark.parametrize(
    ("template", "subjects"),
    [
        ("Which of the following is the {subject} of {number}? Choices: True | False", ["area", "prime factor", "GCD"]),
        (r"Week quiz. \large \bf \color{{red}} {{{subject}}} of {number}%", ["simple interest", "ratio", "mean"]),
        ('<p class="stem">What is the <b>{subject}</b>&nbsp;of {number}?</p>', ["square root", "median", "slope"]),
        ("¿Cuál de los siguientes es el {subject} de {number}?", ["perímetro", "máximo común divisor", "cociente"]),
        ("求{number}的{subject}。", ["平方根", "质因数", "绝对值"]),
    ],
)
def test_names_are_the_subjects_without_markup_stop_words_or_boilerplate(template, subjects):
    assert names(texts=bank(template, subjects)) == subjects


def test_stock_choices_and_a_shared_scenario_do_not_name_the_one_group_that_has_them():
    texts = bank("What is the {subject} of {number}?", ["weak entity", "join", "closure"])
    texts[:4] = [f"A gym has trainers. {text} Choices: Partly | Wholly" for text in texts[:4]]
    assert names(texts=texts)[0].split(", ")[0] == "weak entity"


def test_texts_without_words_are_named_by_their_shape():
    assert names(texts=bank("{number}.5{subject}2", "+*/")) == ["#+#", "#*#", "#/#"]


@pytest.mark.parametrize(
    ("template", "subjects"),
    [
        ("Algebra / {subject} / step {number}", ["Unit 1", "Unit 10", "Unit 3"]),
        ("{subject}.{number}", ["letter", "matrix", "rotate"]),
        ("{subject}: radius {number}", ["Area of a circle", "Volume", "Arcs"]),
        ("What is the {subject} of {number}?", ["square root", "cube", "inverse"]),
    ],
)
def test_without_text_names_are_what_the_ids_share(template, subjects):
    assert names(bank(template, subjects)) == subjects


def test_otherwise_names_say_where_in_the_course_a_group_comes():
    path, rng = np.array([4, 5, 6, 7, 8, 9, 10, 11, 0, 1, 2, 3]), np.random.default_rng(0)

    def places(paths):
        return course_places(Answers(12 * np.arange(len(paths) + 1), np.concatenate(paths), np.ones(0), 12))

    assert names(places=places([path] * 3)) == ["topic 3 (late)", "topic 1 (early)", "topic 2 (midway)"]
    assert names(places=places([rng.permutation(12) for _ in range(30)])) == ["topic 1", "topic 2", "topic 3"]


def test_earlier_names_and_labels_come_before_the_text():
    texts = bank("The {subject} of {number}", ["median", "slope", "mode"])
    labels = {
        "labels": sparse.csr_array((GROUP < 2)[:, None] * np.eye(2)[GROUP % 2]),
        "label_names": pl.Series([*"ab"]),
    }
    earlier = Named(IDS[:4], pl.Series(["old"]), np.zeros(4, int))
    assert names(texts=texts, earlier=earlier, **labels) == ["old", "b", "mode"]


@pytest.mark.parametrize("text", ["a<b and c>d", "What does <div> do?", r"C:\Users\me", "5% of $40 & {1, 2}", r"\frac"])
def test_text_that_only_looks_like_markup_stays(text):
    assert plain_text(text) == text


FORMULAS = {
    r"\(3\frac{1}{2} + \dfrac{x+1}{2y}\)": "3 1/2 + (x+1)/(2y)",
    r"\(x^{n+1} + a_{i}\lt2^{10}\)": "x^(n+1) + a_i<2^10",
    r"\(\sqrt[3]{8}, \sqrt{2}, \binom{5}{2}, 0.\overline{3}\)": "root3(8), √(2), (5 choose 2), 0.3\u0305",
    r"It costs $5. What is \frac{1}{2} of $6?": "It costs $5. What is 1/2 of $6?",
    r"Is $2 \times 3$ over 5%?": "Is 2 × 3 over 5%?",  # noqa: RUF001
    r"\textbf{Key}: {title, year}": "Key: {title, year}",
    "10<sup>3</sup> of H<sub>2</sub>O, e<sup>2x</sup>": "10^3 of H2O, e^(2x)",
}


@pytest.mark.parametrize(("text", "shown"), FORMULAS.items())
def test_a_formula_keeps_its_meaning(text, shown):
    assert plain_text(text) == shown


def test_markup_and_boilerplate_make_no_items_alike():
    template = r"Which of the following is {}? \large \color{{red}} Score: <b>high</b>"
    features = word_features(
        [template.format(word) for word in ["ice", "oak", "elm", "tin", "ash"] * 2], np.full(10, 9)
    )
    np.testing.assert_allclose((features @ features.T).toarray(), np.tile(np.eye(5), (2, 2)), atol=0.05)


def test_the_encoder_finds_likeness_without_shared_words_from_the_hub_or_a_folder(tmp_path):
    plants = ["Photosynthesis in leaves", "How plants grow", "Seeds and flowers"]
    shapes = ["Sides of a square", "Perimeter: polygon", "Rectangle's area"]
    texts = [*plants, *shapes, ""]
    features = encoder_features(texts, ENCODER)
    likeness = (features @ features.T).toarray()
    np.testing.assert_allclose(likeness.diagonal(), [1, 1, 1, 1, 1, 1, 0], atol=1e-9)
    assert ((likeness - np.eye(7))[:6].argmax(axis=1) // 3).tolist() == [0, 0, 0, 1, 1, 1]
    for name in ("tokenizer.json", "onnx/model_quantized.onnx"):
        with pytest.raises(InputError, match="needs tokenizer"):
            encoder_features(texts, tmp_path)
        shutil.copy(hf_hub_download(ENCODER, name), tmp_path / Path(name).name)
    assert (encoder_features(texts, tmp_path) != features).nnz == 0
    (tmp_path / "model_quantized.onnx").write_text("broken")
    with pytest.raises(InputError, match="does not run as a sentence encoder"):
        encoder_features(texts, tmp_path)


@pytest.mark.usefixtures("short_search")
def test_a_model_fitted_with_the_encoder_predicts_without_it(tmp_path, monkeypatch):
    log = log_of(students=20, answers=20)
    model = CognitiveTracer(**CLAMPED, item_text="topic", encoder=ENCODER).fit(log)
    model.save(tmp_path / "model")
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    assert load(tmp_path / "model").predict(log).equals(model.predict(log))
    with pytest.raises(InputError, match=r"cogtrace\[text\]"):
        model.fit(log)
    with pytest.raises(InputError, match="--item-text"):
        CognitiveTracer(encoder=ENCODER).fit(log)


def test_no_half_of_a_label_has_its_bare_name():
    labels = {"labels": sparse.csr_array(np.eye(2)[GROUP // 2]), "label_names": pl.Series(["area", "volume"])}
    assert names(**labels) == ["area (group 1)", "area (group 2)", "volume"]
    texts = bank("The {subject} of {number}", ["circle", "square", "cone"])
    assert names(texts=texts, **labels) == ["area: circle", "area: square", "volume"]
