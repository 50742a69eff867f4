"""The features of a COLMAP database. docs/guide.md finds a camera with them."""

from collections.abc import Iterator, Mapping

from . import _core, _devices
from ._collection import PathLike
from ._features import Features, wrap
from ._options import Options, fields_of


class ColmapFeatures(Mapping[str, Features]):
    """The features of each image in a COLMAP database, by its name, and those of new photos that fit them. It
    needs the extra `photos`.

    Feature i is a model's `points2D[i]` of that image. Both kinds are in this library's conventions and in
    the pixels of the file, however it was shrunk for extraction or is turned by EXIF. The database is only
    read, anew at each look-up. A database or photo that cannot be used raises OSError."""

    def __init__(
        self, database: PathLike, image_dir: PathLike = "", *, device: _devices.DeviceLike = "auto"
    ) -> None:
        """The database says how its features were made, unless they are COLMAP's own or those of the first
        release. Then new photos need `image_dir`, the folder of its images, on one of which the presets are
        tried."""
        self._core = _core.ColmapFeatures(database, image_dir, _devices.resolve(device))
        self._names = dict.fromkeys(self._core.names())

    def __getitem__(self, name: str) -> Features:
        if name not in self._names:
            raise KeyError(name)
        return wrap(self._core.read(name), None)

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def extract(self, photo: PathLike) -> Features:
        """Reads a photo's file, and extracts it as most of the database's were."""
        return wrap(self._core.extract(photo), None)

    @property
    def options(self) -> Options:
        """For pixels of your own, as in `cudasift.extract(image, preset=stored.options)`."""
        return Options(**fields_of(self._core.options()))

    @property
    def max_image_size(self) -> int:
        """The size to which longer sides were shrunk."""
        return self._core.max_image_size()
