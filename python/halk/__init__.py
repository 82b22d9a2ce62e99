"""Online learning across a network of sites, with no central server.

`Network` replays many sites. `halk.sklearn` and `halk.river` hold estimators for one site.
"""

import importlib.util
from typing import TYPE_CHECKING

from halk._halk import VERSION as __version__

__all__ = ["Comparison", "DataWarning", "Network", "Result", "__version__"]

# Nothing is imported before it is used, so the command starts quickly and the extras stay optional.
_HOMES = {"Comparison": "_result", "DataWarning": "_notices", "Network": "_network", "Result": "_result"}
_EXTRAS = ("river", "sklearn")

if TYPE_CHECKING:
    from halk import river as river
    from halk import sklearn as sklearn
    from halk._network import Network
    from halk._notices import DataWarning
    from halk._result import Comparison, Result
else:

    def __getattr__(name):
        if name in _EXTRAS:
            return importlib.import_module(f"halk.{name}")
        if name in _HOMES:
            return getattr(importlib.import_module(f"halk.{_HOMES[name]}"), name)
        raise AttributeError(f"module 'halk' has no attribute {name!r}")

    def __dir__():
        return [*__all__, *(name for name in _EXTRAS if importlib.util.find_spec(name))]
