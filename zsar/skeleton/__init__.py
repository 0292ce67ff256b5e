"""Skeleton action recognition with PB-GCN and 2s-AGCN. The public names are listed in `__init__.pyi`."""

import lazy_loader

from zsar_base.forks import unforked

_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__getattr__ = unforked()(_load)
