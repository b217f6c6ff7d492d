summary: Gymnasium's planar half cheetah.
model: gymnasium:half_cheetah.xml
time_step: 0.005
servos: false
