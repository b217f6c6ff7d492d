summary: Gymnasium's humanoid.
model: gymnasium:humanoid.xml
time_step: 0.005
