summary: Gymnasium's three-link swimmer.
model: gymnasium:swimmer.xml
control_hz: 10
