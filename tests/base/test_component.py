from dataclasses import dataclass

import krbench as kb
from krbench._base.component import added


@dataclass(frozen=True, kw_only=True)
class Later(kb.data.Synthetic):
    name = "synthetic"
    tilt: float = added(0.0)


def test_a_setting_added_later_changes_the_id_only_off_its_default():
    released, unset, tilted = (
        kb.run(kb.Experiment(data, n=5, n_test=5, trials=1))
        for data in (kb.data.Synthetic(), Later(), Later(tilt=1.0))
    )
    assert unset.equals(released)
    assert tilted.experiment[0] != released.experiment[0]
    assert set(tilted["data.tilt"]) == {1.0}
