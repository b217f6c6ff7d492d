summary: Six skills for the walker, each outside what the repertoire is asked for.
robot: walker
stages:
  sprint: &skill {task: sprint.yaml, target: gait, steps: 120_000}
  high-jump: {<<: *skill, task: high-jump.yaml}
  leap: {<<: *skill, task: leap.yaml}
  hop: {<<: *skill, task: hop.yaml}
  heavy-load: {<<: *skill, task: heavy-load.yaml}
  weak-leg:
    <<: *skill
    task: walk
    settings:  # An eighth of the other leg's torque.
      robot.torque_limit: {thigh_left_joint: 12.5, leg_left_joint: 12.5, foot_left_joint: 12.5}
