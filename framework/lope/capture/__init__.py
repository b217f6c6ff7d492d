"""Recording a function of tensors once, and replaying it faster than Python can run it."""

from lope.capture.backends import Backend
from lope.capture.captured import Captured
from lope.capture.compiler import find_compiler

__all__ = ["Backend", "Captured", "find_compiler"]
