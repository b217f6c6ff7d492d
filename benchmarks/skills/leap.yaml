summary: Bound forward with the feet together, at twice a walk's speed.
extends: jump
gait: null
speed: 0.9
terms: {speed: {weight: 25, margin: 0.9}, together: {weight: 20}}
checks: {leap: {}, pace: {least: 0.6}}
