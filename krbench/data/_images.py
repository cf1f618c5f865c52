"""MNIST, Fashion-MNIST and scikit-learn's digits."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from krbench._base.errors import bad_value
from krbench._base.files import as_path
from krbench._base.notes import Note
from krbench.data import _classes, _keys
from krbench.data._download import download
from krbench.data._examples import Examples, Part
from krbench.data._files import LastParsed, decompressed, reading
from krbench.data._limits import Unreadable
from krbench.data._pool import RealData

_PIXELS = 28 * 28
_STEMS = ("train-images-idx3", "train-labels-idx1", "t10k-images-idx3", "t10k-labels-idx1")
_LARGEST_BYTES = 16 + 60_000 * _PIXELS
_parsed: dict[str, LastParsed[bytes]] = {stem: LastParsed() for stem in _STEMS}


@dataclass(frozen=True)
class _Release:
    """The four files of a set, in the order of `_STEMS`."""

    title: str
    credit: str
    mirrors: tuple[str, ...]
    gzip_sha256: tuple[str, ...]
    # Of the unzipped bytes, which are the same however a copy was packed.
    content_sha256: tuple[str, ...]


_RELEASES = {
    "mnist": _Release(
        "MNIST",
        "Y. LeCun, C. Cortes and C. Burges. Commonly distributed under CC BY-SA 3.0.",
        (
            "https://ossci-datasets.s3.amazonaws.com/mnist/",
            "https://storage.googleapis.com/cvdf-datasets/mnist/",
            "https://raw.githubusercontent.com/fgnt/mnist/master/",
        ),
        (
            "440fcabf73cc546fa21475e81ea370265605f56be210a4024d2ca8f203523609",
            "3552534a0a558bbed6aed32b30c495cca23d567ec52cac8be1a0730e8010255c",
            "8d422c7b0a1c1c79245a5bcf07fe86e33eeafee792b84584aec276f5a2dbc4e6",
            "f7ae60f92e00ec6debd23a6088c31dbd2371eca3ffa0defaefb259924204aec6",
        ),
        (
            "ba891046e6505d7aadcbbe25680a0738ad16aec93bde7f9b65e87a2fc25776db",
            "65a50cbbf4e906d70832878ad85ccda5333a97f0f4c3dd2ef09a8a9eef7101c5",
            "0fa7898d509279e482958e8ce81c8e77db3f2f8254e26661ceb7762c4d494ce7",
            "ff7bcfd416de33731a308c3f266cc351222c34898ecbeaf847f06e48f7ec33f2",
        ),
    ),
    "fashion": _Release(
        "Fashion-MNIST",
        "H. Xiao, K. Rasul and R. Vollgraf, Zalando SE. MIT licence.",
        ("https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/master/data/fashion/",),
        (
            "3aede38d61863908ad78613f6a32ed271626dd12800ba2636569512369268a84",
            "a04f17134ac03560a47e3764e11b92fc97de4d1bfaf8ba1a3aa29af54cc90845",
            "346e55b948d973a97e58d2351dde16a484bd415d4595297633bb08f03db6a073",
            "67da17c76eaffca5446c3361aaab5c3cd6d1c2608764d35dfb1850b086bf8dd5",
        ),
        (
            "c59f468a2f672dc815687fe0f83887768d799fd8a3f3276145d20f83aa44d888",
            "bad3541b69d912435c50bb6ba87bec294ff4f6a2e1246121d8633921760443d9",
            "5b4141f0afbad91edebe8549f8fcffe087ea10ca49f1dbef5c9a5cd8815ce37b",
            "0402a96d92fd2663957122ceb108a494c5af83dab82d92729df917d7dec38c34",
        ),
    ),
}


@dataclass(frozen=True, kw_only=True)
class _Images(RealData):
    classes: str | Sequence[int] = "all"

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check("classes", _keys.classes, ["all"])
        if not set(self._kept()) <= set(range(10)):
            raise bad_value("data.classes", list(self.classes), "the labels run from 0 to 9.")
        if len(self._kept()) == 10:
            self._check("classes", lambda key, value: "all")

    def _kept(self) -> Sequence[int]:
        return range(10) if isinstance(self.classes, str) else self.classes

    def _part(self, x: NDArray[Any], labels: NDArray[Any]) -> Part:
        kept = np.isin(labels, self._kept())
        return Part(x if kept.all() else x[kept], _classes.encoded(labels[kept], self._kept()))

    def _examples(
        self, title: str, credit: str, sets: Sequence[tuple[NDArray[Any], NDArray[Any]]], white: int
    ) -> Examples:
        train, *test = (self._part(x, labels) for x, labels in sets)
        rows = f"{len(train.x):,} images" + "".join(
            f" to train and {len(t.x):,} to test" for t in test
        )
        pixels, classes = f"{train.x.shape[1]} pixels", _classes.describe(self._kept())
        note = Note(f"{title}: {rows}; {pixels}; {classes}.")
        about = {"source": title, "features": pixels, "target": classes, "credit": credit}
        return Examples(train, test[0] if test else None, (note,), True, white, about=about)


@dataclass(frozen=True, kw_only=True)
class Digits(_Images):
    """scikit-learn's 1,797 digits of 8 × 8 pixels in [0, 1]. They need no download.

    classes: `all`, or a list of digits. Two give one ±1 output, and more are one-hot.
    """

    name: ClassVar[str] = "digits"

    def _read(self, data_dir: Path) -> Examples:
        from sklearn.datasets import load_digits

        x, labels = load_digits(return_X_y=True)
        credit = "E. Alpaydin (1998), UCI Machine Learning Repository, by way of scikit-learn."
        return self._examples("Digits", credit, [(x.astype(np.uint8), labels)], white=16)


@dataclass(frozen=True)
class _IdxImages(_Images):
    _folder: ClassVar[str]

    path: str | os.PathLike[str] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check("path", _keys.path)

    def _read(self, data_dir: Path) -> Examples:
        x, labels, x_test, test_labels = (self._array(data_dir, stem) for stem in _STEMS)
        sets = [(x.reshape(-1, _PIXELS), labels), (x_test.reshape(-1, _PIXELS), test_labels)]
        release = _RELEASES[self._folder]
        return self._examples(release.title, release.credit, sets, white=255)

    def _array(self, data_dir: Path, stem: str) -> NDArray[np.uint8]:
        release = _RELEASES[self._folder]
        file = self._locate(data_dir, stem)
        remedy = f"Replace it with {release.mirrors[0]}{stem}-ubyte.gz."
        with reading(str(file), remedy):
            content = _parsed[stem].get(file, _verified, stem, release)
        return np.frombuffer(content, np.uint8, offset=16 if "images" in stem else 8)

    def _locate(self, data_dir: Path, stem: str) -> Path:
        folder = data_dir / self._folder if self.path is None else as_path("data.path", self.path)
        spellings = (stem, stem.replace("-idx", ".idx"))
        names = [f"{spelling}-ubyte{suffix}" for suffix in (".gz", "") for spelling in spellings]
        with reading(str(folder)):
            if found := [name for name in names if (folder / name).is_file()]:
                return folder / found[0]
        if self.path is not None:
            remedy = f"{names[0]} is not there. Give the folder that holds the four files."
            raise bad_value("data.path", self.path, remedy)
        release = _RELEASES[self._folder]
        urls = [mirror + names[0] for mirror in release.mirrors]
        return download(folder / names[0], urls, release.gzip_sha256[_STEMS.index(stem)])


@dataclass(frozen=True)
class MNIST(_IdxImages):
    """Handwritten digits of 28 × 28 pixels in [0, 1]: 60,000 to train and 10,000 to test.

    path: a folder with the four files, in place of `data_dir/mnist`.
    classes: `all`, or a list of digits. Two give one ±1 output, and more are one-hot.
    """

    name: ClassVar[str] = "mnist"
    _folder: ClassVar[str] = name


@dataclass(frozen=True)
class FashionMNIST(_IdxImages):
    """Pictures of clothes, with the sizes and the settings of `MNIST`."""

    name: ClassVar[str] = "fashion"
    _folder: ClassVar[str] = name


def _verified(file: Path, stem: str, release: _Release) -> bytes:
    with decompressed(file) as stream:
        content = stream.read(_LARGEST_BYTES + 1)
    checksum = hashlib.sha256(content).hexdigest()
    if checksum == release.content_sha256[_STEMS.index(stem)]:
        return content
    for other in _RELEASES.values():
        if other is not release and checksum in other.content_sha256:
            raise Unreadable(f"this file belongs to {other.title}, not to {release.title}.")
    raise Unreadable(f"its checksum is not {release.title}'s, so it is truncated or another file.")
