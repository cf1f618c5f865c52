import base64
import shlex
from html.parser import HTMLParser
from urllib.parse import unquote
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from hydra.core.override_parser.overrides_parser import OverridesParser
from hypothesis import example, given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from omegaconf import OmegaConf
from results.made_up import record, trials

import krbench as kb
from krbench._base.notes import Note
from krbench._cli.sweep import run_overrides
from krbench._report.command import command
from krbench._report.page import Section, page
from krbench._report.paths import without_folders
from krbench._results import store

HOSTILE = "<script>alert(1)</script>$x_$"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, text):
        if text.strip():
            self.texts.append(text.strip())

    def values(self, name):
        return [attributes[name] for _, attributes in self.tags if name in attributes]

    def count(self, text):
        return sum(text in each for each in self.texts)


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    notes = (Note(f"An extract, {HOSTILE}", warning=True), Note("Read 100 rows."))
    hostile = {"data": "file", "data.target": HOSTILE, "kernel": "=1+1"}
    indefinite = {"status": lambda rows: rows.status.mask(rows.n > 100, "indefinite")}
    for one in [
        *trials(settings=hostile, notes=notes, data_digest="abc", units="years²"),
        *trials(columns=indefinite, verb=None),
    ]:
        store.write(folder, one)
    next(folder.glob("file-*/trial-0001.parquet")).write_bytes(b"PAR1")
    assert kb.report(str(folder)) == folder / "report.html"
    return Page((folder / "report.html").read_text(encoding="utf-8"))


def test_the_page_fetches_nothing_and_its_links_lead_somewhere(report):
    assert not {"script", "link", "iframe"} & {tag for tag, _ in report.tags}
    assert all(source.startswith("data:") for source in report.values("src"))
    anchors = {f"#{name}" for name in report.values("id")}
    assert all(
        link.startswith("data:") or unquote(link) in anchors for link in report.values("href")
    )


def test_the_comparison_and_each_data_set_have_a_figure_that_saves_as_pdf_and_svg(report):
    saved = [link.split(";base64,") for link in report.values("href") if link.startswith("data:")]
    assert [kind for kind, _ in saved] == ["data:application/pdf", "data:image/svg+xml"] * 3
    pdf, svg = (base64.b64decode(content) for _, content in saved[:2])
    assert pdf.startswith(b"%PDF")
    assert not [node for node in ElementTree.fromstring(svg).iter() if "script" in node.tag]


def test_names_stay_text(report):
    assert f"file, target={HOSTILE} (d = 50): =1+1, krr" in report.texts


def test_the_tables_hold_the_medians(report):
    rows = store.table(trials())
    peak = rows.query("n == 50 and ridge == 0").test_mse.median()
    assert f"{peak:.4g}" in report.texts
    assert {"test MSE (years²) at n = 400", "best ridge", "4.5 s"} <= set(report.texts)


def test_the_comparison_leads_with_the_best_in_bold(report):
    assert report.values("id")[0] == "part-1" and report.texts.count("Comparison") == 2
    assert "strong" in {tag for tag, _ in report.tags} and report.count("95% interval") == 1
    assert report.count("They get no interval or p-value") == 1  # yearmsd has no parts


def test_each_warning_appears_once(report):
    for text in ("An extract", "trial-0001.parquet is damaged", "indefinite matrix at n = 200 to"):
        assert report.count(text) == 1
    assert not report.count("Read 100 rows")


def test_a_command_covers_the_last_stored_trial_and_python_objects_get_none(report):
    (line,) = (text for text in report.texts if text.startswith("python -m krbench"))
    assert line.endswith(" trials=3") and report.count("2 trials of 3") == 1
    assert report.count("Run from Python") == 1


def test_leading_sections_come_first_and_are_escaped():
    figure = Figure(figsize=(1, 1))
    claims = pd.DataFrame({HOSTILE: [HOSTILE, None], "slope": [-1.23456, np.nan]})
    section = Section("Claims", f"One.\n\n{HOSTILE}", [claims], [figure])
    result = Page(page([record()], title="Outcome", leading=[section], compare=False))
    assert result.count(HOSTILE) == 3 and "-1.235" in result.texts
    assert result.values("id")[:2] == ["part-1", "experiments"] and len(result.values("src")) == 1
    assert "Claims" in Page(page([], leading=[section])).texts


def test_mistakes_are_explained(tmp_path):
    with pytest.raises(kb.KrbenchError, match="holds no trial"):
        kb.report(tmp_path)
    with pytest.raises(kb.KrbenchError, match=r"ends in \.html"):
        kb.report(tmp_path, tmp_path / "results.csv")
    assert not list(tmp_path.iterdir())


AWKWARD = st.lists(st.sampled_from([*"aé1 ,=\\'\"$}[~", "${", "null", "1e4", "True"])).map("".join)
VALUES = AWKWARD | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False)


@given(VALUES | st.lists(VALUES, max_size=3))
@example('\\${a}\\"\\')
def test_the_shell_and_hydra_read_a_command_back_exactly(value):
    one = record()
    one.settings["data.target"] = value
    *_, word, _ = shlex.split(command(one, 5))
    override = OverridesParser.create().parse_override(word)
    config = OmegaConf.create({"value": override.value()})
    assert OmegaConf.to_container(config, resolve=True) == {"value": value}


def test_stored_spectra_are_drawn(tmp_path):
    kb.run(kb.Experiment(n=10, n_test=10, trials=1, spectrum=20), out=tmp_path)
    result = Page(kb.report(tmp_path).read_text(encoding="utf-8"))
    assert "spectra.pdf" in result.values("download")


def test_the_page_describes_its_data_and_names_no_folder(tmp_path, monkeypatch):
    folder, runs = tmp_path / "my private files", tmp_path / "secret runs"
    folder.mkdir()
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 3)), columns=["a", "b", "y"])
    rows.loc[0, "a"] = None  # a warning then names the file
    for name, order in (("one.csv", "aby"), ("two.csv", "bay")):
        rows[list(order)].to_csv(folder / name, index=False)
        data = kb.data.File(folder / name, missing="drop")
        kb.run(kb.Experiment(data, n=10, ridge=1, trials=1, decomposition="none"), out=runs)
    (runs / "trial-0000.parquet").write_bytes(b"PAR1")
    monkeypatch.chdir(runs)
    result = Page(kb.report(runs, target=9).read_text(encoding="utf-8"))
    assert not any(map(result.count, ("private", "secret", tmp_path.name)))
    for text in ("data.path=one.csv:", " data.path=one.csv ", "2 features (b, a)", "is damaged"):
        assert result.count(text), text
    assert result.count("same features in another order") == 1 and result.count("rows needed")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("memory='/home/me/cache', path=C:\\Users\\me\\a.csv", "memory='cache', path=a.csv"),
        ("km/h from https://example.org/a/b.zip, d/n/2", None),
    ],
)
def test_folders_are_taken_from_any_text(text, expected):
    assert without_folders(text) == (expected or text)


def test_a_command_finds_the_trials_that_it_came_from(tmp_path):
    path = tmp_path / "données, ${HOME}'s.csv"
    values = np.random.default_rng(0).normal(size=(60, 3))
    pd.DataFrame(values, columns=["a", "b", "=1+1"]).to_csv(path, index=False)
    small = {"n": "log:4:20:3", "n_test": 10, "trials": 2}
    experiments = [
        kb.Experiment(estimator=kb.estimators.Linearized(), ridge_decay=2 / 3, **small),
        kb.Experiment(
            data=kb.data.File(path, target="=1+1"),
            kernel=kb.kernels.Laplace(lengthscale="median"),
            estimator=kb.estimators.Interpolant(),
            **small,
        ),
    ]
    kb.run(experiments, out=tmp_path)
    for last in store.read_all(tmp_path)[1::2]:
        again = run_overrides([*shlex.split(command(last, 2))[3:], f"out={tmp_path}"])
        # An equal time shows that the trial was read, not computed again.
        assert (again.records[-1].experiment, again.records[-1].seconds) == (
            last.experiment,
            last.seconds,
        )
