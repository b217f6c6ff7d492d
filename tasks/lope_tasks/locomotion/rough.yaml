summary: Follow a joystick over stairs, slopes, blocks and bumps, which grow with the robot's skill.
extends: joystick
gait: rough
terrain: {kind: mixed, height: 0.37}
commands: {forward: [-0.6, 0.6], sideways: [-0.3, 0.3], training_seconds: 1.5}
observations: {foot_scan: {}}
starts: {any_heading: {}}
curricula: {terrain: {first_level: 0.4, promote_above: 0.3, demote_below: 0.1}}
checks: {joystick: null}
terms:
  speed: {margin: 0.7}
variants:
  many-legged:
    terms: {clearance: {height: 0.35, margin: 1.8}, ride: {weight: 14, width: 0.15}}
  biped: &tall
    terrain: {height: 0.15, tread: 0.5}
    commands: {forward: [-0.4, 0.4], sideways: [-0.2, 0.2]}
    terms: {clearance: {height: 0.2}}
  one-legged: *tall
