summary: Gymnasium's planar biped, with hips that also bend forward.
model: gymnasium:walker2d_v5.xml
joint_ranges:
  thigh_joint: [-30, 120]
  thigh_left_joint: [-30, 120]
time_step: 0.003125
contact_time: 0.01  # With softer contacts a landing sinks the heel until the shin hits the floor.
