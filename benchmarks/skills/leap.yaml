summary: Bound forward with the feet together, at twice a walk's speed.
extends: jump
gait: null
speed: 0.8
terms:
  speed: {weight: 56, margin: 0.9}
  apex: {weight: 44}
  bounce: {weight: 14}
  together: {weight: 40, margin: 0.25}
  footfall: {weight: 8}
  upright: {weight: 8}
checks: {leap: {}, pace: {least: 0.6}}
