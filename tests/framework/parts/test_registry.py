import sys
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path

import pytest

import lope
import lope.parts.registry
from lope.parts.registry import Registry

BROKEN = {
    "import nothing_of_this_name": "ModuleNotFoundError",
    "@lope.hookimpl\ndef lope_algoritm(): ...": "unknown hook 'lope_algoritm'.*'lope_algorithm'",
    "def lope_policy(): return []": "lope_policy lacks the decorator",
    "@lope.hookimpl\ndef lope_on_metrics(row=None): ...": "would never receive 'row'",
    "@lope.hookimpl\ndef lope_on_metrics(rows): ...": "'rows'; the nearest is 'row'",
    "@lope.hookimpl\ndef lope_policy(): return [int]": "must offer subclasses of Policy",
    "@lope.hookimpl\ndef lope_policy(): return lope.Policy": "must return a list",
    "class A(lope.Learner): name = 'a'\n@lope.hookimpl\ndef lope_algorithm(): return [A]": "does not implement update",
    "from lope_plugins.ppo import lope_algorithm": "'ppo' is already offered by lope:ppo",
}


@pytest.mark.parametrize(("code", "message"), BROKEN.items())
def test_a_broken_plugin_that_was_asked_for_is_an_error(code, message):
    Path("mine.py").write_text(f"import lope\n{code}\n")
    with pytest.raises(lope.LopeError, match=f"cannot load the plugin mine.py: .*{message}"):
        Registry(["mine.py"])


@pytest.mark.parametrize(("code", "message"), BROKEN.items())
def test_a_broken_installed_plugin_is_reported_and_stops_no_other(
    code, message, monkeypatch, tmp_path, caplog
):
    Path("strangers_plugin.py").write_text(f"import lope\n{code}\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "strangers_plugin", raising=False)
    found = [EntryPoint("theirs", "strangers_plugin", "lope"), *entry_points(group="lope")]
    monkeypatch.setattr(lope.parts.registry, "entry_points", lambda group: found)

    registry = Registry()

    assert registry.offers["algorithm"]["ppo"].source == "lope"
    with pytest.raises(lope.LopeError, match=r"broken plugins: :theirs"):
        registry.get("algorithm", "theirs")
    assert "skipped the plugin :theirs" in caplog.text
    assert message.split(".*")[0] in caplog.text


def test_observers_hear_each_event(tiny):
    heard = []

    class Observer:
        @lope.hookimpl
        def lope_on_metrics(self, row):
            heard.append(row)

        @lope.hookimpl
        def lope_on_evaluation(self, step, result):
            heard.append(("evaluated", step, result["episodes"]))

        @lope.hookimpl
        def lope_on_checkpoint(self, step):
            heard.append(("saved", step))

    run = lope.train("walker", "walk", settings=tiny, plugins=[Observer()])
    assert [each for each in heard if isinstance(each, dict)] == run.metrics
    assert [each for each in heard if isinstance(each, tuple)] == [
        ("evaluated", 320, 2),
        ("saved", 480),
        ("evaluated", 480, 2),
    ]


def test_importing_lope_loads_nothing_heavy(python):
    code = "import sys, lope, lope.cli; print({'torch', 'mujoco', 'gymnasium'} & {*sys.modules})"
    assert python("-c", code) == "set()\n"
