"""A fingerprint changes with all that a user's code can reach, and with nothing else."""

import sys
from textwrap import dedent
from types import ModuleType

import numpy as np
import plain
import pytest
from scipy import stats

from krbench._base.fingerprint import fingerprint

# Each defines f, which reaches NUMBER by one way. `cfg.NUGGET` and $NUGGET hold it too.
WAYS = [
    "import cfg\ndef f(): return cfg.NUGGET",
    "import cfg\ndef f(): return cfg.nugget()",
    "import cfg\ndef f(): return cfg.inner.NUGGET",
    "import cfg\ndef f(module=cfg, key='NUGGET'): return getattr(module, key)",
    "def f():\n from cfg import NUGGET\n return NUGGET",
    "import sys\ndef f(): return sys.modules['cfg'].NUGGET",
    "import os\ndef f(): return float(os.environ['NUGGET'])",
    "size = NUMBER\ndef f(): return globals()['size']",
    "def f(): return f.size\nf.size = NUMBER",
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
        cfg.inner = module("cfg.inner", f"NUGGET = {number}")
        monkeypatch.setitem(sys.modules, "cfg", cfg)
        monkeypatch.setenv("NUGGET", str(number))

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
