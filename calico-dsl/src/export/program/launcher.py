"""Runs a module of the package `rollout` from one file, since a roll-out looks at a host before it installs anything.

An export has this text, then the source of each module, and then the call of `launch`.
"""

import importlib
import importlib.abc
import importlib.util
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, Dict, Optional

SOURCES: Dict[str, str] = {}


class Importer(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def find_spec(self, fullname: str, path: Any = None, target: Any = None) -> Optional[ModuleSpec]:
        if fullname not in SOURCES:
            return None
        return importlib.util.spec_from_loader(fullname, self, is_package="." not in fullname)

    def exec_module(self, module: ModuleType) -> None:
        exec(compile(SOURCES[module.__name__], module.__name__, "exec"), module.__dict__)


def launch(name: str) -> None:
    sys.meta_path.insert(0, Importer())
    importlib.import_module(name).main()
