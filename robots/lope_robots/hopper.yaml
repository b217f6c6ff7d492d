summary: Gymnasium's planar monoped, with a hip that also bends forward.
model: gymnasium:hopper.xml
joint_ranges:
  thigh_joint: [-30, 120]
substeps: 8
contact_time: 0.01
