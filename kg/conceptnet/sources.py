"""Choosing where ConceptNet's edges come from. SQLAlchemy and requests load only if they are needed."""

import hashlib
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from kg.conceptnet.assertions import Assertion
from zsar_base.errors import ZsarError
from zsar_base.files import PathLike, home
from zsar_base.locks import locked

if TYPE_CHECKING:
    from kg.conceptnet.store import Dump, Store

STORE_NAME = "conceptnet.sqlite"
API_URL = "https://api.conceptnet.io"
DUMP_URL = "https://s3.amazonaws.com/conceptnet/downloads/2019/edges/conceptnet-assertions-5.7.0.csv.gz"
DUMP_SHA256 = "accd65fe94038584295574ddc26e1500c1919c8c4532bf771811cafd0948af7e"


class ApiDown(ZsarError):
    def __str__(self) -> str:
        return (
            f"{self.args[0]}; its answers so far are kept. Use --conceptnet dump to download the official dump, "
            "--conceptnet FILE for one that you have, or --conceptnet none (CONCEPTNET=... with make)"
        )


@dataclass(frozen=True)
class ConceptNet:
    """`about(terms)` gives each term's edges in both directions, sorted; unknown terms are left out.

    An API may have a source to use `instead`, should it be down.
    """

    origin: str
    about: Callable[[Collection[str]], dict[str, list[Assertion]]]
    instead: "Callable[[], ConceptNet] | None" = None


NO_CONCEPTNET = ConceptNet("none", lambda terms: {})


def open_conceptnet(
    choice: PathLike | None = None, *, api_url: str | None = None, dump_url: str | None = None
) -> ConceptNet:
    """`choice` is api, dump, stored, none or a dump file. By default: the imported dumps, or else the API with the
    dump instead. One address selects its own source, and both select that API with that dump instead."""
    may_switch = choice is None and bool(api_url) == bool(dump_url)
    choice = choice or ("api" if api_url else "dump" if dump_url else None)
    if choice == "none" or (choice == "stored" and not (home() / STORE_NAME).exists()):
        return NO_CONCEPTNET
    store = open_store()
    if choice == "dump":
        dumps = [_downloaded(store, dump_url or DUMP_URL)]
    elif choice in (None, "stored"):
        dumps = store.dumps()
    else:
        dumps = [] if choice == "api" else [import_dump(choice)]
    if dumps:
        origin = "dump " + "+".join(dump.sha256[:16] for dump in dumps)
        return ConceptNet(origin, lambda terms: store.dump_assertions(dumps, terms))
    if choice == "stored":
        return ConceptNet("api", lambda terms: {t: found for t, found in store.api_answers(terms).items() if found})
    from kg.conceptnet.api import Api

    instead = partial(open_conceptnet, "dump", dump_url=dump_url) if may_switch else None
    return ConceptNet("api", Api(api_url or API_URL, store).about, instead=instead)


def open_store() -> "Store":
    from kg.conceptnet.store import Store

    return Store(home() / STORE_NAME)


def import_dump(path: PathLike) -> "Dump":
    """Add a dump's English edges to the ConceptNet store. Importing the same file again changes nothing.

    Args:
        path: A ConceptNet dump, plain or gzipped.

    Returns:
        Its `sha256` and its number of `edges`.

    Example:
        >>> zsar.import_dump("conceptnet-assertions-5.7.0.csv.gz").edges  # doctest: +SKIP
    """
    if not Path(path).is_file():
        raise ZsarError(f"{path}: no such ConceptNet dump file")
    return open_store().import_dump(Path(path))


def _downloaded(store: "Store", url: str) -> "Dump":
    from zsar_base.download import download

    # A mirror of the official file keeps its name. Other files have only gzip's own checksum.
    sha256 = DUMP_SHA256 if url.endswith(DUMP_URL.rsplit("/", 1)[1]) else None
    path = home() / f"conceptnet-{hashlib.sha256(url.encode()).hexdigest()[:12]}.download"
    with locked(path, "downloading ConceptNet"):
        if imported := [dump for dump in store.dumps() if sha256 == dump.sha256 or dump.name == path.name]:
            return imported[0]
        if not path.exists():
            download(url, path, sha256, what="ConceptNet", remedy="use --conceptnet FILE or --conceptnet none")
        try:
            dump = store.import_dump(path)
        except ZsarError as error:
            if sha256:  # the file is right, so something else failed: keep it for the next run
                raise
            path.unlink()
            raise ZsarError(str(error).replace(str(path), url)) from error
        path.unlink()
        return dump
