"""Runs one sweep locally and on two Ray nodes. Start it in a network namespace of its own."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

os.environ |= {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}

from ray.cluster_utils import Cluster

import lope
from lope.testing.checks import first_difference

SWEEP = """
pipeline: stages.yaml
seeds: [0, 1]
settings: {steps: 480, buffer.warmup: 160, task.seconds: 0.3, eval.episodes: 1}
"""
STAGES = """
robot: dog.urdf
stages: {walk: {task: walk}, run: {task: run, parent: walk}}
"""
# Notes where it runs, and kills the first Ray worker that gets halfway.
SABOTEUR = """
import os, pathlib, signal, lope

@lope.hookimpl
def lope_on_metrics(row):
    if node := os.environ.get("RAY_RAYLET_PID"):
        pathlib.Path({here!r}, "node-" + node).touch()
        if row["step"] >= 240 and not pathlib.Path({here!r}, "lost").exists():
            pathlib.Path({here!r}, "lost").touch()
            os.kill(os.getpid(), signal.SIGKILL)
"""

subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
shutil.copy(sys.argv[1], "dog.urdf")
Path("sweep.yaml").write_text(SWEEP)
Path("stages.yaml").write_text(STAGES)
Path("saboteur.py").write_text(SABOTEUR.format(here=os.getcwd()))

local = lope.sweep("sweep.yaml", out="local", plugins=["saboteur.py"])
node = {"num_cpus": 1, "node_ip_address": "127.0.0.1", "object_store_memory": 10**8}
cluster = Cluster(initialize_head=True, head_node_args=node | {"include_dashboard": False})
try:
    cluster.add_node(**node)
    remote = lope.sweep("sweep.yaml", out="remote", ray=cluster.address, plugins=["saboteur.py"])
finally:
    cluster.shutdown()

assert not local.failures, local.failures
assert not remote.failures, remote.failures
for here, there in zip(local.runs, remote.runs, strict=True):
    assert first_difference(here.load_checkpoint(), there.load_checkpoint()) is None
nodes, lost = (len(list(Path().glob(pattern))) for pattern in ("node-*", "lost"))
print(f"{len(remote.runs)} runs are identical, on {nodes} nodes, after {lost} lost worker")
