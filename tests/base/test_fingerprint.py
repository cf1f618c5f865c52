"""A fingerprint changes with a user's code and the values that it names, and with nothing else."""

import sys
from textwrap import dedent
from types import ModuleType

import numpy as np
import plain
import pytest
import sklearn
from scipy import stats
from sklearn.svm import SVR

from krbench._base.fingerprint import fingerprint

# Each defines f, which reaches NUMBER by one way. `cfg.NUGGET` holds it too.
WAYS = [
    "import cfg\ndef f(): return cfg.NUGGET",
    "import cfg\ndef f(): return cfg.nugget()",
    "from typing import Iterable\ndef f(x=NUMBER): return isinstance(x, Iterable)",
    "import functools\nf = functools.partial(max, NUMBER)",
    "import functools\n@functools.cache\ndef f(): return NUMBER",
    "import torch\n@torch.no_grad()\ndef f(): return NUMBER",
    "def make(size):\n return lambda: size\nf = make(NUMBER)",
    "class f:\n @staticmethod\n def size(): return NUMBER",
    "class f:\n __slots__ = ['size']\nf = f()\nf.size = NUMBER",
    "f = {'a', 'b', NUMBER}",
    "import re\nf = re.compile('NUMBER')",
    "import numpy\nf = numpy.sin if NUMBER > 5e-10 else numpy.cos",
    "import torch\nf = torch.nn.LazyLinear(1), NUMBER",
    "class A: pass\nf = A()\nf.near, f.size = {f}, NUMBER",
    "f = [NUMBER]\nf.append(f)",
    "class A:\n def __getitem__(self, key): return NUMBER\na = A()\ndef f(): return a[0]",
    "class A:\n def __init__(self): self.size = NUMBER\ndef f(): return A().size",
    "class A(dict):\n def size(self): return NUMBER\na = A()\ndef f(): return a.size()",
    "import numpy\np = numpy.poly1d([NUMBER])\ndef f(): return p(0)",
    "import numpy\nf = numpy.vectorize(lambda: NUMBER)",
    "import pandas\ntable = pandas.DataFrame({'a': [NUMBER]})\ndef f(): return table.a[0]",
    "import decimal\nsize = decimal.Decimal(NUMBER)\ndef f(): return float(size)",
    "f = {'size': NUMBER}.get",
]


def module(name, source):
    made = ModuleType(name)
    exec(dedent(source), vars(made))
    return made


@pytest.fixture
def configure(monkeypatch):
    def configure(number, other=0):
        cfg = module("cfg", f"NUGGET, OTHER = {number}, {other}\ndef nugget(): return NUGGET")
        monkeypatch.setitem(sys.modules, "cfg", cfg)

    return configure


@pytest.mark.parametrize("source", WAYS)
def test_it_follows_the_code(source, configure):
    def digest(number, other):
        configure(number, other)
        return fingerprint(module("mine", source.replace("NUMBER", str(number))).f)

    assert digest(1e-9, other=0) == digest(1e-9, other=1) != digest(1e-10, other=0)


def test_a_nugget_edited_in_another_module_is_run_again(configure, tmp_path):
    source = """
        import cfg, torch, krbench as kb
        class Mine(kb.kernels.Radial):
            def profile(self, t):
                return torch.exp(-t / 20) + cfg.NUGGET * (t == 0).double()
    """
    errors = []
    for number, out in [(1e-9, tmp_path), (1e-10, tmp_path), (1e-10, None)]:
        configure(number)
        errors.append(plain.run(plain.rows(300, 3), module("mine", source).Mine(), out).test_mse[0])
    assert errors[0] != errors[1] == errors[2]


def test_the_global_generator_is_no_part_of_a_distribution():
    before = fingerprint(stats.loguniform(1, 10))
    np.random.random()
    assert before == fingerprint(stats.loguniform(1, 10)) != fingerprint(stats.loguniform(1, 11))


def test_comments_and_counts_of_calls_are_no_part_of_it():
    source = """
        seen, count = [], 0
        class Model:
            calls = 0
            def fit(self):  # COMMENT
                global count
                count += 1
                Model.calls += 1
                seen.append(count)
    """
    model = module("mine", source).Model()
    before = fingerprint(model)
    model.fit()
    edited = module("yours", source.replace("COMMENT", "\n")).Model()
    assert before == fingerprint(model) == fingerprint(edited)


def test_a_helper_counts_by_its_file_whether_or_not_it_was_imported(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (helper := tmp_path / "late_helper.py").write_text("SIZE = 1")
    f = module("mine", "def f():\n from late_helper import SIZE\n return SIZE").f
    before = fingerprint(f)
    assert f() == 1 and fingerprint(f) == before
    del sys.modules["late_helper"]
    helper.write_text("SIZE = 2")
    assert fingerprint(f) != before


def test_a_librarys_model_counts_by_its_version(monkeypatch):
    before = fingerprint(SVR)
    monkeypatch.setattr(sklearn, "__version__", "9.0")
    assert fingerprint(SVR) != before
