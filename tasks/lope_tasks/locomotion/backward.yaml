summary: Walk backward.
extends: walk
gait: backward
speed: -0.38
