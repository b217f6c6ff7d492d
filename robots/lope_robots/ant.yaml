summary: Gymnasium's four-legged ant.
model: gymnasium:ant.xml
time_step: 0.00625
