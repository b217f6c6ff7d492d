summary: Follow a joystick over stairs, slopes, blocks and bumps, which grow with the robot's skill.
extends: joystick
gait: rough
terrain:  # Nearly all falls are on stairs, and a robot that meets few slopes stalls on them.
  kind: mixed
  height: 0.37
  mix: {stairs: 12, slope: 3}
commands:  # A robot that dithers or stands stays on its level platform, and learns nothing new.
  forward: [-0.35, 0.65]
  sideways: [-0.25, 0.25]
  training_seconds: 3
  zero_share: 0.08
  pivot_share: 0.05
observations: {foot_scan: {}}
starts: {any_heading: {}}
curricula: {terrain: {first_level: 0.4, promote_above: 0.3, demote_below: 0.1}}
checks: {joystick: null}
terms:
  speed: {margin: 0.7}
variants:
  many-legged:
    terrain: {train_anywhere: true}
    curricula: {terrain: {first_level: 0.7}}
    terms:
      clearance: {height: 0.35, margin: 1.8}
      ride: {weight: 14, width: 0.15}
      upright: null
  biped: &tall
    terrain: {height: 0.15, tread: 0.5}
    commands: {forward: [-0.2, 0.4], sideways: [-0.2, 0.2], training_seconds: 3}
    terms: {clearance: {height: 0.2}}
  one-legged: *tall
