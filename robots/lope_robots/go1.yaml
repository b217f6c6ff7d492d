summary: Unitree's Go1 from MuJoCo Menagerie, with gains for locomotion.
model: menagerie:unitree_go1
stiffness: 35
damping: 0.5
time_step: 0.004
