"""Draw a multigoal policy's paths from the origin over its Q landscape.

python benchmarks/multigoal_picture.py RUN docs/images/multigoal.png
"""

import sys

import numpy as np
import torch
from matplotlib.figure import Figure

import lope

run, file = sys.argv[1:]
policy, env = lope.load(run, seed=0), lope.make_env("multigoal", settings={"task.start_spread": 0})
figure = Figure(figsize=(8.4, 3.7), layout="constrained")
plane, origin = figure.subplots(1, 2, subplot_kw={"aspect": "equal"})
grid = np.stack(np.meshgrid(*[np.linspace(-1, 1, 101, dtype=np.float32)] * 2), -1)
points = grid.reshape(-1, 2)

values = policy.value(7 * points).reshape(101, 101)
figure.colorbar(plane.contourf(*(7 * grid).transpose(2, 0, 1), values, 20))
for _ in range(80):
    path, ended = [env.reset()[0]], False
    while not ended:
        place, _, arrived, cut, _ = env.step(policy.act(path[-1], deterministic=False))
        path, ended = [*path, place], arrived or cut
    plane.plot(*np.transpose(path), color="black", linewidth=0.5, alpha=0.6)
plane.set_title("80 paths, over the best Q")

with torch.no_grad():
    q = policy.agent.critic.q(torch.zeros(len(points), 2), torch.from_numpy(points)).amin(0)
figure.colorbar(origin.contourf(*grid.transpose(2, 0, 1), q.reshape(101, 101), 20))
origin.plot(
    *policy.act(np.zeros((300, 2)), deterministic=False).T, ".", color="black", markersize=2
)
origin.set_title("300 actions, over Q at the origin")
figure.savefig(file, dpi=100)
