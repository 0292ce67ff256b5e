"""The one container for stored results: a NumPy .npz of arrays plus a versioned JSON header."""

import json
import tokenize
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from zsar_base.errors import ZsarError
from zsar_base.files import PathLike, reading, replacing

Header = dict[str, Any]
Arrays = dict[str, np.ndarray]

_HEADER = "header"
# Damage to a zip's flags can also make it seem encrypted (RuntimeError) or of a later version.
_DAMAGE = (zipfile.BadZipFile, zlib.error, tokenize.TokenError, EOFError, KeyError, ValueError, RuntimeError)


@dataclass(frozen=True)
class Format:
    name: str
    version: int
    oldest: int | None = None  # the earliest version that reads as this one does

    def write(self, path: PathLike, header: Header, arrays: Mapping[str, np.ndarray]) -> None:
        """Equal contents give equal bytes, and a killed write leaves the old file."""
        text = json.dumps({"format": self.name, "version": self.version, **header})
        members = {_HEADER: np.frombuffer(text.encode(), np.uint8), **arrays}
        with replacing(path) as draft, draft.open("wb") as file:
            np.savez_compressed(file, allow_pickle=False, **members)

    def read(self, path: PathLike, *, header_optional: bool = False) -> tuple[Header, Arrays]:
        """`header_optional` admits a plain .npz that a user made; its header is empty."""
        try:
            with (
                reading(path) as source,
                source.open("rb") as file,
                np.lib.npyio.NpzFile(file, allow_pickle=False) as members,
            ):
                arrays = dict(members)
            if header_optional and _HEADER not in arrays:
                return {}, arrays
            header = json.loads(arrays.pop(_HEADER).tobytes())
            name, version = header.pop("format"), header.pop("version")
        except _DAMAGE as error:
            raise ZsarError(f"{path}: not a zsar {self.name} file, or damaged ({error})") from error
        if name != self.name:
            raise ZsarError(f"{path}: is a {name} file, not a {self.name} file")
        if version not in range(self.oldest or self.version, self.version + 1):
            raise ZsarError(f"{path}: has {name} format {version}, and this zsar reads {self.version}; upgrade zsar")
        return header, arrays
