summary: Follow a joystick with a real robot's senses, under randomised dynamics and pushes.
extends: track
gait: joystick
commands:
  forward: [-0.9, 0.9]
  sideways: [-0.5, 0.5]
  turn: [-0.21, 0.21]
  zero_share: 0.15
  training_seconds: 1.2
observe:
  policy: [up, spin, angle, rate, clock, action]
  history: 2
  critic: [height, velocity, contact, delay]
sensor_noise: 1
events:
  dynamics: {mass: 0.2, friction: 0.4, strength: 0.1}
  centre_of_mass: {}
  gains: {}
  delay: {steps: 1}
  push: {relative_speed: 0.25, seconds: 5}
terms:
  speed: {weight: 45, margin: 1.1}  # It has to show the way from rest to the fastest command.
  turn: {weight: 22, margin: 0.3}
  stride: null
  placement: {weight: 14}
  footfall: {weight: 14}
  clearance: {weight: 6}
  upright: {weight: 5}
  action_rate: {weight: 1}
  headroom: {weight: 1}
  still: {weight: 4}
variants:
  many-legged:
    period: 2.1
    duty: 0.5  # A longer stance would outrun its legs at full speed.
    swing_reach: 45  # A child on rough ground keeps this drive, and has to reach down a step.
    terms:  # Otherwise it goes on stiff legs, and flings its feet.
      clearance: {weight: 14, height: 0.3, margin: 2}  # With lower feet it trips at speed.
      ride: {weight: 12, width: 0.1}
      upright: {weight: 8}
      tall: null
  biped: &tall
    commands: {forward: [-0.45, 0.45], sideways: [-0.25, 0.25], training_seconds: 2.5}
    events: {push: {relative_speed: 0.1}}
    terms:
      speed: {margin: 0.6}
      turn: {weight: 45, margin: 0.35}  # A light pelvis is otherwise shaken to and fro.
      upright: {weight: 10}
      effort: {weight: 5}
      action_rate: {weight: 10}
      headroom: {weight: 3}
    checks: {joystick: {speed: 0.12, turn: 0.07}}
  steerable biped: {period: 2.4}
  one-legged: *tall
