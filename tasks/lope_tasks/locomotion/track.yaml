summary: Follow a commanded velocity and turn rate.
extends: walk
gait: track
commands: {seconds: 5}
terms:
  speed: {weight: 8}
  turn: {weight: 3}
  heading: null
  footfall: {weight: 4}
  clearance: {weight: 2}
  stride: {weight: 1}
