"""Warnings about columns that are probably not meant as features."""

from krbench._base.notes import Note
from krbench.data._tables.table import Table
from krbench.data._tables.tidy import may_be_index


def suspect_features(features: Table, target: Table) -> list[Note]:
    """Columns that are features only because they are in the table."""
    suspects = {}
    x, y = features.values, target.values
    for column in range(features.width) if features.width > 1 else ():
        name = features.name(column)
        if may_be_index(features, column):
            suspects[f"Column {name} seems to number the rows"] = name
        if len(x) > 2 and x[0, column] in y[0] and (x[:, [column]] == y).all(axis=0).any():
            suspects[f"Column {name} equals the target"] = name
    name, matrix = max(features.aliases.items(), key=lambda item: len(item[1]), default=("", []))
    if 1 < len(matrix) < features.width:
        others = [other for other, group in features.aliases.items() if set(group) - set(matrix)]
        suspects[f"The file has {others[0]} beside the matrix {name}"] = others[0]
    return [
        Note(f"{cause}, and it is taken as a feature. data.drop=[{name}] leaves it out.", True)
        for cause, name in suspects.items()
    ]
