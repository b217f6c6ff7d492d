summary: Move fast in any direction.
extends: forward
terms: {speed: null, roam: {weight: 6}, turn: {weight: 2, margin: 0.5}}  # Or it runs in circles.
variants:
  swimmer: {terms: {speed: null, turn: null}}
