summary: Learn to go along x and along y, and compose the two into a diagonal with no more steps.
robot: ant
stages:
  first:
    task: along-y
    steps: 25_000
    settings: &wide
      optimiser: soap
      buffer.name: uniform
      learner.temperature.target_entropy: -0.1
      randomise: {push_speed: 1, push_seconds: 1}
  # Each Q must also be right where the other policy goes, so each learns from the other's motion.
  x: &parent
    task: along-x
    parent: first
    steps: 25_000
    settings: {<<: *wide, transfer: {carry: [normaliser, experience], experience: 20_000}}
  y: {<<: *parent, task: along-y, parent: x}
  both: {task: along-both, compose: [x, y], settings: {learner.sweeps: 10}}
