summary: A point learns to reach one line and another, and their composition finds the crossing.
stages:
  x: {task: point, steps: 15_000, settings: {task.y: null}}
  y: {task: point, steps: 15_000, settings: {task.x: null}}
  both: {task: point, compose: [x, y]}
