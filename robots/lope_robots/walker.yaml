summary: Gymnasium's planar biped, with position servos and hips that also bend forward.
model: gymnasium:walker2d_v5.xml
joint_ranges:
  thigh_joint: [-30, 120]
  thigh_left_joint: [-30, 120]
time_step: 0.003125
contact_time: 0.01  # With softer contacts a landing sinks the heel until the shin hits the floor.
# With raw torques it learns to lean on its joint stops, and shuffles. The limit stays 100 N m.
servos: true
stiffness: 150
damping: 4
servo_reach: 70
pose:  # A straight knee is at its stop, and could not push off.
  {thigh_joint: 12, leg_joint: -24, foot_joint: 12,
   thigh_left_joint: 12, leg_left_joint: -24, foot_left_joint: 12}
