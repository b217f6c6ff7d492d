summary: The soft Q-learning paper's experiment. Roam freely, then learn two hallways and a maze.
robot: ant
stages:
  roam:
    task: roam
    steps: 90_000
    settings:  # All directions stay open while the data hold them all and none is worth more.
      optimiser: soap
      discount: 0.7
      task.speed: 0.5
      learner.temperature.target_entropy: 0.3
      buffer: {name: uniform, warmup: 10_000}
      randomise: {push_speed: 2.5, push_seconds: 1.2}
  wide-hallway: &child {task: wide-hallway, parent: roam, steps: 20_000, settings: {optimiser: soap}}
  narrow-hallway: {<<: *child, task: narrow-hallway}
  u-maze: {<<: *child, task: u-maze, steps: 200_000}
