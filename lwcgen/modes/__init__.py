"""The modes of operation. Each module here is one, and names it `MODE`.

What each must compute is written again, independently, in `verify/reference/`.
"""

from functools import cache
from importlib import import_module
from pkgutil import iter_modules

from lwcgen.ir.mode import Mode


@cache
def all_modes() -> dict[str, Mode]:
    names = (found.name for found in iter_modules(__path__) if not found.ispkg)
    modules = (import_module(f"{__name__}.{name}") for name in names)
    return {module.MODE.name: module.MODE for module in modules}
