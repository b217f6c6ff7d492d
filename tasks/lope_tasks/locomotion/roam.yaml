summary: Move fast in any direction.
extends: forward
terms: {speed: null, roam: {weight: 6}}
variants:
  swimmer: {terms: {speed: null}}
