summary: Bound forward with the feet together, at twice a walk's speed.
extends: jump
gait: null
speed: 0.8
terms: {speed: {weight: 28, margin: 0.9}, apex: {weight: 38}, bounce: {weight: 18}, together: {weight: 24}, footfall: {weight: 6}}
checks: {leap: {}, pace: {least: 0.6}}
