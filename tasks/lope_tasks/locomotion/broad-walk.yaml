summary: Walk, having practised other speeds, rhythms and heights, and squats. A parent for faster gaits.
extends: walk
command: {practice: {}}
gaits:
  walk: {}
  stroll:
    speed: [0.1, 0.7]
    period: [2.3, 3.2]
    duty: [0.55, 0.7]
    body_height: [0.88, 1]
    terms: {level: {weight: 1}, tall: null, speed: {weight: 10, margin: 0.6}}
  hurry:
    speed: [0.6, 1.0]
    period: [1.8, 2.4]
    duty: [0.5, 0.55]
    terms: {speed: {weight: 14, margin: 1.0}, stride: {margin: 0.6}}
  squat:
    share: 1.5
    speed: 0
    period: [2.3, 3.1]
    duty: [0.5, 0.7]
    feet_together: true
    body_height: [1, 1.1]
    terms:
      squat: {weight: 12}
      bounce: {weight: 8}
      together: {weight: 6}
      speed: {weight: 4, margin: 0.7}
      upright: {weight: 3}
      footfall: null
      stride: null
      clearance: null
      centred: null
      tall: null
variants:
  one-legged: {gaits: {stroll: {period: [1.8, 2.4]}}}
  many-legged: {terms: {footfall: {weight: 7}, clearance: {weight: 4}}}  # Or it drags its feet.
