"""Drive an exported policy with only mujoco, numpy and onnxruntime.

    lope export RUN --onnx walker.onnx
    python examples/drive_onnx.py walker.onnx

It builds the default observation of a robot's gaits; docs/robots.md defines each group.
"""

import json
import sys
from pathlib import Path

import mujoco
import numpy as np
import onnxruntime

SECONDS = 10


def observe(model, data, about, standing):
    torso = data.body(about["torso"])
    attitude = torso.xmat.reshape(3, 3) @ standing.T
    heading = np.arctan2(attitude[1, 0], attitude[0, 0])
    clock = 2 * np.pi * data.time / about["clock_period"]
    mujoco.mj_subtreeVel(model, data)
    # Body 1 is the robot's root, and geom 0 is the floor.
    values = {"height/z": data.subtree_com[1, 2]}
    vectors = {
        "up": attitude[2],
        "velocity": data.subtree_linvel[1] @ attitude,
        "spin": torso.cvel[:3] @ attitude,
    }
    for group, vector in vectors.items():
        values |= {f"{group}/{axis}": value for axis, value in zip("xyz", vector, strict=True)}
    for group, angle in (("heading", heading), ("clock", clock)):
        values |= {f"{group}/cos": np.cos(angle), f"{group}/sin": np.sin(angle)}
    for name in about["joint_names"]:
        values |= {
            f"angle/{name}": data.joint(name).qpos[0],
            f"rate/{name}": data.joint(name).qvel[0],
        }
    values |= {f"activation/{index}": value for index, value in enumerate(data.act)}
    # After the velocity, the model's sensors count floor contacts: all of them, then each foot's.
    values |= {
        f"contact/{foot}": count > 0
        for foot, count in zip(about["feet"], data.sensordata[4:], strict=True)
    }
    return np.array([[values[name] for name in about["observation_names"]]], np.float32)


def main(file):
    policy = onnxruntime.InferenceSession(file)
    about = {
        key: json.loads(text) for key, text in policy.get_modelmeta().custom_metadata_map.items()
    }
    model = mujoco.MjSpec.from_file(str(Path(file).with_name(about["simulation"]))).compile()
    data = mujoco.MjData(model)
    data.qpos, data.act = about["standing_qpos"], about["standing_act"]
    mujoco.mj_forward(model, data)
    standing = data.body(about["torso"]).xmat.reshape(3, 3).copy()
    commands = np.transpose(list(about["action_to_command"].values()))

    for _ in range(round(SECONDS / about["control_period"])):
        ((action,),) = policy.run(None, {"observation": observe(model, data, about, standing)})
        data.ctrl = [
            np.interp(value, [-1, 0, 1], ends) for value, ends in zip(action, commands, strict=True)
        ]
        mujoco.mj_step(model, data, round(about["control_period"] / model.opt.timestep))
        mujoco.mj_forward(model, data)
    distance, _, height = data.subtree_com[1]
    print(f"speed {distance / data.time:.2f} m/s, final height {height:.2f} m")


if __name__ == "__main__":
    main(sys.argv[1])
