"""What is typed, and the settings that it means."""

import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st
from omegaconf import OmegaConf

from krbench import KrbenchError
from krbench._base.spelling import quote, typed
from krbench._cli.arguments import parse_arguments
from krbench._cli.overrides import for_hydra, parse_override


def values(word, multirun=False):
    return [choice.value for choice in parse_override(word, multirun).choices()]


AWKWARD = [
    "données",
    "my file",
    "weight [kg]",
    "[a] b [c]",
    "price (usd)",
    "max(3)",
    "range(km)",
    "~/x",
    "a=b",
    "1e4",
    "1.50",
    "007",
    "true",
    "nan",
    "O'Neil",
    "a:b",
    "$x_$",
    r"C:\\data\x",
    "{a:1}",
]


@pytest.mark.parametrize("text", [*AWKWARD, "2024", "a,b.csv", "[1]", "range(3)", " a "])
@pytest.mark.parametrize("key", ["data.path", "data.test_path", "out", "data_dir"])
def test_a_path_is_taken_as_typed(key, text):
    assert values(f"{key}={text}") == [text]


@pytest.mark.parametrize("text", AWKWARD)
def test_a_column_is_taken_as_typed_alone_in_a_list_and_in_a_sweep(text):
    assert values(f"data.target={text}") == [text]
    assert values(f"data.drop=[{text}, 3]") == [[text, 3]]
    assert values(f"data.keep=[{text}, 3]") == [[text, 3]]
    assert values(f"data.target={text},y", multirun=True) == [text, "y"]


@pytest.mark.parametrize(
    ("word", "meant"),
    [
        ("data.target=-1", -1),
        ("data.target='3'", "3"),
        ("data.target=['a,b',c]", ["a,b", "c"]),
        ("data.path='a,b.csv'", "a,b.csv"),
        ("data.path=null", None),
        ("data.delimiter=,", ","),
        ("data.delimiter=;", ";"),
        ("data.classes=[été,3]", ["été", 3]),
        ("n=log:10:2000:25", "log:10:2000:25"),
        ("ridge=[0, 1e-3]", [0, 0.001]),
        ("extras=[]", []),
        ("dry_run=true", True),
        ("kernel.module={a:1,b:{c:2}}", {"a": 1, "b": {"c": 2}}),
    ],
)
def test_values(word, meant):
    assert repr(values(word)) == repr([meant])


@pytest.mark.parametrize(
    ("word", "meant"),
    [
        ("seed=range(3)", [0, 1, 2]),
        ("seed=range(2,7,2)", [2, 4, 6]),
        ("kernel=glob(r*)", ["rbf", "rq"]),
        ("kernel=choice(rbf,poly)", ["rbf", "poly"]),
        ("data.classes=[3,7],[1,2]", [[3, 7], [1, 2]]),
        ("data.path=é.csv,'a,b.csv'", ["é.csv", "a,b.csv"]),
        ("out=a,b", ["a,b"]),
    ],
)
def test_sweeps(word, meant):
    assert values(word, multirun=True) == meant


def test_a_file_with_a_comma_is_not_swept(write):
    write("a,b.csv", "")
    assert values("data.path=a,b.csv", multirun=True) == ["a,b.csv"]


@pytest.mark.parametrize("text", ["range(0)", "range(0,3,0)", "interval(0,1)", "glob(x*)"])
def test_a_sweep_without_values_is_refused(text):
    with pytest.raises(KrbenchError, match="no list of values"):
        values(f"seed={text}", multirun=True)


@pytest.mark.parametrize(
    ("word", "meant"),
    [("ridge=0,1e-3", [[0, 0.001]]), ("data.target=a, b", [["a", "b"], "a, b"])],
)
def test_the_spellings_offered_for_a_comma_work(word, meant):
    with pytest.raises(KrbenchError, match="add -m") as error:
        values(word)
    ways = str(error.value).split(", or write ")[1:]
    assert [values(shlex.split(way)[0])[0] for way in ways] == meant


@given(st.text(alphabet="a\\'\"${} ,[]é", min_size=1))
def test_quoted_text_survives_hydra_and_interpolation(text):
    (value,) = values(f"data.target={quote(text)}")
    assert OmegaConf.create({"key": value}).key == text


@pytest.mark.parametrize("value", [AWKWARD, ["id", 3, "3", "a,b", "null"], "a, b", -1])
def test_a_setting_that_a_message_offers_can_be_pasted(value):
    (word,) = shlex.split(typed("data.drop", value))
    assert values(word) == [value]


def test_a_launcher_setting_may_hold_commas():
    assert for_hydra("hydra.launcher.partition=a,b") == 'hydra.launcher.partition="a,b"'
    assert for_hydra("hydra.launcher.n_jobs=2") == "hydra.launcher.n_jobs=2"


def test_flags_and_verbs_stand_anywhere(tmp_path):
    (tmp_path / "report").mkdir()
    words = ["a=1", "--config-dir", "report", "forecast", "b=2", "-m", "c=é 3"]
    arguments = parse_arguments(words, ["", "forecast", "report"])
    assert (arguments.verb, arguments.overrides) == ("forecast", ["a=1", "b=2", "c=é 3"])
    assert (arguments.multirun, arguments.config_dir) == (True, tmp_path / "report")
