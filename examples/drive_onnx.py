"""Drive an exported policy from its metadata alone, with only mujoco, numpy and onnxruntime.

    lope export RUN --onnx dog.onnx
    python examples/drive_onnx.py dog.onnx --command 0.5 0 0.3

On hardware, `Controller` stays as it is, and `Simulation` is what you replace.
"""

import argparse
import json
from collections import deque
from pathlib import Path

import mujoco
import numpy as np
import onnxruntime

FLOOR, ROOT = 0, 1  # The ground's geom, and the robot's first body.
VELOCITIES = ("forward", "sideways", "turn")


class Controller:
    """From readings to each actuator's command. It keeps all that lasts between steps."""

    def __init__(self, file):
        self.policy = onnxruntime.InferenceSession(file)
        texts = self.policy.get_modelmeta().custom_metadata_map
        self.about = about = {key: json.loads(text) for key, text in texts.items()}
        self.command = dict(about["command"])
        self.action = np.zeros(len(about["actuators"]))
        self.phase = 0.0
        self.memory = np.float32([about["memory"]["first"]]) if "memory" in about else None
        self.history = deque(maxlen=1 + max(each["age"] for each in about["observations"]))

    def observe(self, robot):
        columns = self.about["observations"]
        newest = {_key(each): self._read(robot, each) for each in columns if each["age"] == 0}
        # The first reading stands for the whole history.
        self.history.extendleft([newest] * (1 if self.history else self.history.maxlen))
        return np.array([[self.history[each["age"]][_key(each)] for each in columns]], np.float32)

    def act(self, observation):
        inputs = {"observation": observation}
        if self.memory is None:
            ((self.action,),) = self.policy.run(None, inputs)
        else:
            (self.action,), self.memory = self.policy.run(None, inputs | {"memory": self.memory})
        self.phase += self.about["control_period"] / self.command["period"]
        ends = np.transpose(list(self.about["action_to_command"].values()))
        return [np.interp(a, [-1, 0, 1], each) for a, each in zip(self.action, ends, strict=True)]

    def _read(self, robot, about):
        match _key(about):
            case "command", column:
                return self.command[column]
            case "action", column:
                return self.action[self.about["action_names"].index(column)]
            case "clock", column:
                at_rest = not any(self.command[name] for name in VELOCITIES)
                hidden = at_rest and about["hidden_at_rest"]
                return 0.0 if hidden else getattr(np, column)(2 * np.pi * self.phase)
        return robot.read(about)


class Simulation:
    """The robot's sensors and motors."""

    def __init__(self, model, about):
        self.model, self.data, self.about = model, mujoco.MjData(model), about
        self.data.qpos, self.data.act = about["standing_qpos"], about["standing_act"]
        self.torso = self.data.body(about["torso"])
        self.standing = np.array(about["standing_torso_rotation"])
        self.sense()

    def drive(self, commands):
        self.data.ctrl = commands
        steps = round(self.about["control_period"] / self.model.opt.timestep)
        mujoco.mj_step(self.model, self.data, steps)
        self.sense()

    def sense(self):
        mujoco.mj_forward(self.model, self.data)
        mujoco.mj_subtreeVel(self.model, self.data)
        # The torso's frame is the one that lines up with the world's in the standing pose.
        self.attitude = self.torso.xmat.reshape(3, 3) @ self.standing.T
        self.heading = np.arctan2(self.attitude[1, 0], self.attitude[0, 0])
        self.place = self.data.subtree_com[ROOT]

    def motion(self):
        """The velocities that a command asks for: forward, sideways and turning."""
        travel = complex(*self.data.subtree_linvel[ROOT, :2]) * np.exp(-1j * self.heading)
        return travel.real, travel.imag, self.torso.cvel[2]

    def read(self, about):
        data, (group, column) = self.data, _key(about)
        in_torso_frame = {
            "up": self.attitude[2],
            "velocity": data.subtree_linvel[ROOT] @ self.attitude,
            "spin": self.torso.cvel[:3] @ self.attitude,
        }
        match group:
            case "up" | "velocity" | "spin":
                return in_torso_frame[group]["xyz".index(column)]
            case "angle":
                return data.joint(about["joint"]).qpos[about["part"]]
            case "rate":
                return data.joint(about["joint"]).qvel[about["part"]]
            case "activation":
                return data.act[int(column)]
            case "heading":
                return getattr(np, column)(self.heading)
            case "place":
                return self.place["xy".index(column)]
            case "height":
                return self.place[2] - self.ground(*self.place[:2])
            case "contact":
                touching = data.contact.geom[data.contact.exclude == 0]
                return np.isin(touching[(touching == FLOOR).any(1)], about["geoms"]).any()
            case "scan":
                return self.scan(self.torso.xpos - [0, 0, about["standing_torso_height"]], about)
            case "foot_scan":
                foot = data.body(about["foot"])
                return self.scan(foot.xpos + foot.xmat.reshape(3, 3) @ about["sole"], about)
        raise ValueError(f"this driver has no sensor for {group}: {about['meaning']}")

    def scan(self, origin, about):
        point = complex(*about["point"]) * np.exp(1j * self.heading)
        x, y, z = origin + np.array([point.real, point.imag, 0])
        return max(self.ground(x, y) - z, about["lowest"])

    def ground(self, x, y):
        if self.model.geom_type[FLOOR] == mujoco.mjtGeom.mjGEOM_PLANE:
            return 0.0
        above, down = np.array([x, y, 100.0]), np.array([0, 0, -1.0])
        distance = mujoco.mj_rayHfield(self.model, self.data, FLOOR, above, down)
        return above[2] - distance if distance >= 0 else -np.inf


def _key(about):
    return about["group"], about["column"]


def follow_route(controller, place, route):
    """Head for the route's next point, in the world's frame, and drop it on getting near."""
    speed, ahead = controller.about["command"]["forward"], route[0] - place[:2]
    distance = np.linalg.norm(ahead)
    controller.command["forward"], controller.command["sideways"] = speed * ahead / distance
    if distance < controller.about["command"]["body_height"] * 2 and len(route) > 1:
        route.pop(0)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file", type=Path)
    parser.add_argument("--command", nargs=3, type=float, metavar=VELOCITIES, help="m/s and rad/s")
    parser.add_argument("--gait", help="one of the task's gaits, such as run")
    parser.add_argument("--seconds", type=float, default=10)
    options = parser.parse_args()

    controller = Controller(options.file)
    about = controller.about
    if options.command and not about["command_ranges"]:
        parser.error("this policy was trained on one command, and follows no other")
    if options.gait:
        if options.gait not in about["gaits"]:
            parser.error(f"this policy's gaits are: {', '.join(about['gaits']) or 'none'}")
        controller.command.update(about["gaits"][options.gait]["command"])
    controller.command.update(zip(VELOCITIES, options.command or (), strict=False))
    model = mujoco.MjSpec.from_file(str(options.file.with_name(about["simulation"]))).compile()
    robot, route = Simulation(model, about), [] if about["command_ranges"] else about["route"]
    motions = []
    for _ in range(round(options.seconds / about["control_period"])):
        if route:
            follow_route(controller, robot.place, route)
        robot.drive(controller.act(controller.observe(robot)))
        motions.append(robot.motion())
    (forward, sideways, turn), (x, y, z) = np.mean(motions, 0), robot.place
    print(f"forward {forward:.2f} m/s, sideways {sideways:.2f} m/s, turn {turn:.2f} rad/s")
    print(f"final height {z - robot.ground(x, y):.2f} m")


if __name__ == "__main__":
    main()
