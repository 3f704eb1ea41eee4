"""Makes the package `rollout` importable from one file, since a roll-out looks at a host before it installs anything.

An export has this text, then each file of the package, then the call of `install`, and then an engine's own lines.
"""

import importlib
import importlib.abc
import importlib.util
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, Dict, Optional

FILES: Dict[str, str] = {}


class Importer(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def find_spec(self, fullname: str, path: Any = None, target: Any = None) -> Optional[ModuleSpec]:
        if fullname.partition(".")[0] != "rollout":
            return None
        return importlib.util.spec_from_loader(fullname, self, is_package="." not in fullname)

    def exec_module(self, module: ModuleType) -> None:
        name = (module.__name__.partition(".")[2] or "__init__") + ".py"
        exec(compile(FILES[name], name, "exec"), module.__dict__)


def install() -> None:
    # A Salt master may have run another export in this process.
    for name in [name for name in sys.modules if name.partition(".")[0] == "rollout"]:
        del sys.modules[name]
    sys.meta_path.insert(0, Importer())
    importlib.import_module("rollout").FILES.update(FILES)
