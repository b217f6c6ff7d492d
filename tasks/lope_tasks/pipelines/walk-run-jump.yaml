summary: Learn to walk from scratch, then to run and to jump, each from the walk.
robot: walker
stages:
  walk: {task: broad-walk}
  run: {task: run, parent: walk}
  jump: {task: jump, parent: walk}
