summary: Follow a commanded velocity and turn rate.
extends: walk
gait: track
commands: {seconds: 5}
observations:
  clock: {hidden_at_rest: true}  # Otherwise a small command looks like none, and it drags its feet.
terms:
  speed: {weight: 8}
  turn: {weight: 5, margin: 0.2}
  heading: null
  footfall: {weight: 8}  # With less, a robot on four legs holds one up and walks on three.
  clearance: {weight: 3}
  stride: {weight: 2}
  tall: {weight: 2}
