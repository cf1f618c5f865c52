import pytest

import krbench as kb


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    """Any download fails at once. The list holds the files that were asked for."""
    asked = []

    def refuse(path, *_):
        asked.append(path.name)
        raise kb.KrbenchError(f"{path.name} could not be downloaded.")

    for module in ("_yearmsd", "_images"):
        monkeypatch.setattr(f"krbench.data.{module}.download", refuse)
    return asked
