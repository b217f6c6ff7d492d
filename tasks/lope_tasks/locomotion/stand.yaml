summary: Stand still on all feet.
needs: [legged]
gait: stand
duty: 1
terms:
  speed: {weight: 4, margin: 0.2}
  footfall: {weight: 1}
  upright: {weight: 2}
  heading: {weight: 1}
  tall: {weight: 2}
  pose: {weight: 2}
  effort: {weight: 1}
