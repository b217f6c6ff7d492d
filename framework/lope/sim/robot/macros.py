"""Expanding xacro macros."""

from collections.abc import Mapping
from pathlib import Path
from unittest.mock import patch

import xacro
import xacro.substitution_args
from lxml import etree

from lope.base.errors import LopeError, unknown
from lope.sim.robot.packages import find_package


def has_macros(root: etree._Element) -> bool:
    """Expanded files often keep the namespace, and leftovers in their <gazebo> elements."""
    elements = "//*[starts-with(name(), 'xacro:')]"
    substitutions = "(link | joint)//@*[contains(., '${') or contains(., '$(')]"
    return bool(root.xpath(f"{elements} | {substitutions}"))


def expand_macros(text: str, file: Path, arguments: Mapping[str, str | bool | int | float]) -> str:
    def find(package: str) -> str:
        # One that is absent is an error only if a file in it is needed.
        return str(find_package(package, file.parent) or f"package://{package}")

    values = _Arguments(
        (name, str(value).lower() if isinstance(value, bool) else str(value))
        for name, value in arguments.items()
    )
    try:
        # xacro asks ROS for `$(find PACKAGE)`, and has no other way to be told.
        with patch.object(xacro.substitution_args, "_eval_find", find):
            xacro.init_stacks(str(file))
            document = xacro.parse(text.lstrip())
            xacro.process_doc(document, mappings=values)
    except Exception as error:  # Its expressions are Python, and can raise anything.
        reason = " ".join(str(error).split())
        hint = "; give it in robot.xacro_args" if "substitution argument" in reason else ""
        if "package://" in reason:
            hint = "; put that package beside the model's, or add its place to ROS_PACKAGE_PATH"
        where = xacro.filestack[-1] if xacro.filestack else file
        raise LopeError(f"cannot expand the xacro macros of {where}: {reason}{hint}") from None
    if unused := arguments.keys() - values.used:
        raise unknown("xacro argument", min(unused), values.used)
    return str(document.toxml())


class _Arguments(dict[str, str]):
    """Notes which the file declares or reads, since xacro ignores a misspelt one."""

    used: frozenset[str] = frozenset()

    def __contains__(self, name: object) -> bool:
        self.used |= {str(name)}
        return super().__contains__(name)

    def __getitem__(self, name: str) -> str:
        self.used |= {name}
        return super().__getitem__(name)
