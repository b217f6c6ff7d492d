summary: Gymnasium's four-legged ant, with position servos.
model: gymnasium:ant.xml
time_step: 0.00625
# It weighs under a kilogram and its motors give 150 N m, so raw torques throw it about.
servos: true
stiffness: 350
damping: 20
torque_limit: 150
servo_reach: 40
