summary: Unitree's Go1 from MuJoCo Menagerie, with gains for locomotion.
model: menagerie:unitree_go1
stiffness: 35
damping: 0.5
joint_damping: 0  # The model's stands in for the servo's.
time_step: 0.004
