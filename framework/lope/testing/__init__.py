"""A test kit for authors of algorithms: what `lope check ALGORITHM` runs.

def test_my_algorithm():
    lope.testing.check("my-algorithm")
"""

from lope.testing.checks import CHECKS, CheckResult, check, run_checks

__all__ = ["CHECKS", "CheckResult", "check", "run_checks"]
