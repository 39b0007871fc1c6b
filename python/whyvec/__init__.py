"""Vector search that says why. The names are those of the C++ API."""

from whyvec._core import *  # noqa: F403
from whyvec._core import __version__ as __version__
from whyvec._inputs import Area as Area
from whyvec.checkpoints import read_dictionary as read_dictionary  # type: ignore[assignment]
from whyvec.errors import *  # noqa: F403

__all__ = [name for name in dir() if not name.startswith("_")]
