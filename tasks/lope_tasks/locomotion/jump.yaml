summary: Jump on the spot, again and again, with the feet together.
needs: [legged]
gait: jump
period: 3.0
duty: 0.48
feet_together: true
terms:
  apex: {weight: 5}
  bounce: {weight: 4}
  footfall: {weight: 2}
  together: {weight: 2}
  upright: {weight: 2}
  heading: {weight: 0.5}
  speed: {weight: 1, margin: 0.5}
  effort: {weight: 0.5}
