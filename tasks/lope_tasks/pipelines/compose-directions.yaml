summary: Learn to go along x and along y, and compose the two into a diagonal with no more steps.
robot: ant
stages:
  x: &parent
    task: along-x
    steps: 50_000
    settings:  # Each Q must also be right where the other policy goes, so both explore widely.
      optimiser: soap
      learner.temperature.target_entropy: -0.1
      randomise: {push_speed: 1, push_seconds: 1}
  y: {<<: *parent, task: along-y}
  both: {task: along-both, compose: [x, y]}
