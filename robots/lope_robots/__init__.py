"""The stock robots: one YAML description each, and MuJoCo Menagerie's legged robots by name."""

from pathlib import Path

import lope
from lope.sim import Robot, RobotSettings

MENAGERIE = (
    "agility_cassie",
    "anybotics_anymal_b",
    "anybotics_anymal_c",
    "apptronik_apollo",
    "berkeley_humanoid",
    "booster_t1",
    "boston_dynamics_spot",
    "fourier_n1",
    "google_barkour_v0",
    "google_barkour_vb",
    "pal_talos",
    "pndbotics_adam_lite",
    "robotis_op3",
    "toddlerbot_2xc",
    "toddlerbot_2xm",
    "unitree_a1",
    "unitree_g1",
    "unitree_go1",
    "unitree_go2",
    "unitree_h1",
)


@lope.hookimpl
def lope_robot() -> list[Robot]:
    files = {
        path.stem: lope.read_yaml(path) for path in sorted(Path(__file__).parent.glob("*.yaml"))
    }
    described = [
        Robot(name, facts.pop("summary"), RobotSettings(**facts)) for name, facts in files.items()
    ]
    by_model = {robot.settings.model: robot.settings for robot in described}
    models = {name: f"menagerie:{name}" for name in MENAGERIE}
    return described + [
        Robot(name, "From MuJoCo Menagerie.", by_model.get(model) or RobotSettings(model=model))
        for name, model in models.items()
    ]
