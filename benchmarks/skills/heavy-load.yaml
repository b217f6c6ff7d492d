summary: Walk under a load of one and a half times the robot's own mass.
extends: walk
events: {payload: {share: [1.5, 1.5]}}
