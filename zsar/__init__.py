"""Recognise actions in video that no model was trained on.

The public names are listed in `__init__.pyi`. Each is imported on first use, so that importing zsar costs nothing.
"""

import lazy_loader

from zsar._clashes import check_siblings

__version__ = "0.5.0"

check_siblings()

from zsar_base.forks import unforked  # noqa: E402 (only now is it known to be ours)

_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__getattr__ = unforked()(_load)
