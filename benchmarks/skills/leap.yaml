summary: Bound forward with the feet together, at twice a walk's speed.
extends: jump
gait: null
speed: 0.9
terms: {speed: {weight: 12, margin: 0.9}}
checks: {leap: {}, pace: {least: 0.75}}
