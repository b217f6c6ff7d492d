"""Without a GPU, a pretended device stands in: it computes on the CPU, but like CUDA it refuses to
mix its tensors with others or to be read as NumPy arrays."""

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

import lope
from lope.capture import Captured, backends

SMALL = {"envs": 4, "steps": 32, "precision": "float32", "eval": {"episodes": 1, "every": 10**6}}
REPLAY = {"buffer": {"warmup": 16, "capacity": 100, "batch_size": 8}}
ROLLOUT = {"buffer.length": 4}
CASES = [
    ("Pendulum-v1", "softq", REPLAY | {"sampler": "drifting", "optimiser": "soap"}),
    ("Pendulum-v1", "sac", REPLAY | {"buffer.name": "prioritized"}),
    ("Pendulum-v1", "td3", REPLAY | {"sampler": {"name": "ou", "random_steps": 8}}),
    ("Pendulum-v1", "ppo", ROLLOUT | {"learner.epochs": 1}),
    ("CartPole-v1", "softq", REPLAY),
    ("CartPole-v1", "dqn", REPLAY),
    ("CartPole-v1", "reinforce", {}),
    ("CartPole-v1", "a2c", ROLLOUT),
    ("CartPole-v1", "qac", {}),
    ("CartPole-v1", "offpac", {}),
    ("CartPole-v1", "sarsa", {"critic": "network", "learner": {"optimiser": "adam", "rate": 1e-3}}),
]


class Away(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, inner):
        tensor = cls._make_wrapper_subclass(
            cls,
            inner.shape,
            inner.stride(),
            inner.storage_offset(),
            dtype=inner.dtype,
            device="meta",
        )
        tensor.inner = inner
        return tensor

    @classmethod
    def __torch_dispatch__(cls, func, types, args=(), kwargs=None):
        return PretendedDevice().__torch_dispatch__(func, types, args, kwargs)


class PretendedDevice(TorchDispatchMode):
    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        kwargs = dict(kwargs or {})
        tensors = [each for each in tree_leaves((args, kwargs)) if isinstance(each, torch.Tensor)]
        away = any(isinstance(each, Away) for each in tensors)
        if func is torch.ops.aten.copy_.default:
            func(*tree_map_only(Away, lambda each: each.inner, args))
            return args[0]
        if away and any(each.ndim and not isinstance(each, Away) for each in tensors):
            raise RuntimeError(f"{func} got tensors on two devices")
        if kwargs.get("device"):
            away, kwargs["device"] = kwargs["device"].type == "meta", torch.device("cpu")
        plain_args, plain_kwargs = tree_map_only(Away, lambda each: each.inner, (args, kwargs))
        result = func(*plain_args, **plain_kwargs)
        if not away or result is None:
            return result
        return args[0] if func._schema.is_mutable else tree_map_only(torch.Tensor, Away, result)


@pytest.fixture
def other_device():
    if torch.cuda.is_available():
        yield torch.device("cuda")
        return
    with PretendedDevice():
        yield torch.device("meta")


@pytest.mark.filterwarnings("ignore:.*copying from a non-meta parameter")
@pytest.mark.parametrize(("env", "algo", "settings"), CASES)
def test_a_neural_learner_trains_on_another_device_as_on_the_cpu(
    env, algo, settings, other_device, monkeypatch
):
    settings = SMALL | {"env_options.max_episode_steps": 6} | settings
    at_home = lope.train(env, algo=algo, settings=settings)
    for module in ("config.resolution", "training.building"):
        monkeypatch.setattr(f"lope.{module}.find_device", lambda name: other_device)
    backend = "cuda-graph" if other_device.type == "cuda" else "eager"
    away = lope.train(
        env,
        algo=algo,
        device="cuda",
        steps=16,
        settings=settings | {"backend": backend, "steps": 16, "horizon": 32},
    )
    away = lope.resume(away, steps=32)

    away_for_real = other_device.type == "cuda"  # A GPU rounds in its own way.
    home, moved = (run.load_checkpoint()["agent"] for run in (at_home, away))
    for role in ("policy", "critic"):
        for name, weights in (home[role] or {}).items():
            np.testing.assert_allclose(
                moved[role][name], weights, atol=5e-3 if away_for_real else 1e-6
            )
    assert lope.evaluate(away)["episodes"] == 1


@pytest.mark.parametrize(("env", "algo", "settings"), CASES[:6])
def test_a_recording_holds_no_tensor_from_outside_the_device(
    build, env, algo, settings, other_device, monkeypatch
):
    """A CUDA graph would freeze its value, or fail on its copy."""
    if other_device.type == "meta":
        monkeypatch.setattr(
            "lope.capture.tracer.address",
            lambda each: getattr(each, "inner", each).untyped_storage().data_ptr(),
        )
        monkeypatch.setattr("lope.capture.tracer.Tracer._back_up_written", lambda *_: None)
        monkeypatch.setattr(
            backends,
            "_cuda_graph",
            lambda recording: (
                lambda given: recording.graph(
                    *(each.to("meta") for each in given), *recording.state
                )
            ),
        )
    for module in ("config.resolution", "training.building"):
        monkeypatch.setattr(f"lope.{module}.find_device", lambda name: other_device)
    training = build({"env": env, "algo": algo, "device": "cuda"} | SMALL | settings)
    while not training.finished:
        training._round()
    for function in (training.updates.captured, training.updates.acting):
        assert (function.backend, function.refusal) == ("cuda-graph", None) and function.replays

    stray = Captured(lambda values: values * torch.ones(()), [], "cuda-graph", other_device)
    stray(torch.ones(2).to(other_device))
    assert "a tensor that is not on the" in stray.refusal


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without CUDA")
def test_cuda_is_refused_where_there_is_none():
    with pytest.raises(lope.LopeError, match="finds no CUDA device"):
        lope.train("Pendulum-v1", device="cuda")


def test_a_part_for_the_cpu_only_is_refused():
    with pytest.raises(lope.LopeError, match="the critic 'tiles' runs only on the CPU"):
        lope.train("CartPole-v1", algo="sarsa", device="cuda")
