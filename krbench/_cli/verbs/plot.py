"""`krbench plot`: draw stored trials again."""

from krbench._cli.arguments import Arguments, Verb
from krbench._cli.verbs.stored import FILTER, selection, value_of

_KEYS = {
    "x": "n, n/d, a setting such as ridge, or a column such as seconds",
    "y": "a column, or one for each panel, as in y=test_mse,seconds",
    "kind": "curves, heatmap or chosen",
    "band": "two quantiles, as in band=0.1,0.9, or null",
    "hue": "the column that sets the colour",
    "style": "the column that sets the line and marker",
    "yscale": "linear, log or symlog",
    "width": "in inches",
    "path": "a .png, .pdf or .svg file (default: DIR/risk.png)",
}
_HELP = "\n".join(
    [
        "usage: krbench plot [DIR] [KEY=VALUE ...]\n",
        "Draw the trials stored in DIR (default: runs). Nothing is computed.\n",
        *(f"  {key:8}{meaning}" for key, meaning in _KEYS.items()),
        f"\n{FILTER}",
    ]
)


def _run(arguments: Arguments) -> int:
    asked = selection(arguments, _KEYS)
    from krbench._figures.plot import plot

    path = asked.options.pop("path", None) or asked.folder / "risk.png"
    plot(asked.table(), path=path, **{key: value_of(text) for key, text in asked.options.items()})
    print(f"Figure: {path}")
    return 0


VERB = Verb("plot", "[DIR] [KEY=VALUE ...]", "draw what DIR holds, or a part of it", _run, _HELP)
