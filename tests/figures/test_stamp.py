from pathlib import Path

import matplotlib as mpl

from krbench._cli import main
from krbench._figures import plot as plotting


def test_a_command_draws_again_only_what_would_differ(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    calls, plot = [], plotting.plot
    monkeypatch.setattr(plotting, "plot", lambda *a, **k: calls.append(1) or plot(*a, **k))

    def draws(*words):
        calls.clear()
        assert not main([*words, "n=8", "ridge=1", "decomposition=none"])
        return bool(calls)

    assert draws("trials=1") and not draws("trials=1")
    assert draws("trials=2")
    first = Path("runs/risk.png").read_bytes()
    assert not main(["plot", "runs", "y=train_mse"])
    assert draws("trials=2") and Path("runs/risk.png").read_bytes() == first
    with mpl.rc_context({"font.size": 7}):
        assert draws("trials=2")
