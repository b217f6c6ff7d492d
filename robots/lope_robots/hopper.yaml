summary: Gymnasium's planar monoped, with a hip that also bends forward.
model: gymnasium:hopper.xml
joint_ranges:
  thigh_joint: [-30, 120]
armature: 0.01  # With the file's 1 kg m^2 in each joint, running levels off near 2.5 m/s.
time_step: 0.003125
contact_time: 0.01
servos: false
