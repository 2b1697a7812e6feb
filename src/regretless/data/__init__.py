"""Files and frames in, checked arrays out."""

import lazy_loader

# Names load on first use, so that `options` can be imported without pandas.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
