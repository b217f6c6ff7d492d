summary: Six skills for the walker, each outside what the repertoire is asked for.
robot: walker
stages:
  sprint: {task: sprint.yaml}
  high-jump: {task: high-jump.yaml}
  leap: {task: leap.yaml}
  hop: {task: hop.yaml}
  heavy-load: {task: heavy-load.yaml}
  weak-leg:
    task: walk
    settings:  # An eighth of the other leg's torque.
      robot.torque_limit: {thigh_left_joint: 12.5, leg_left_joint: 12.5, foot_left_joint: 12.5}
