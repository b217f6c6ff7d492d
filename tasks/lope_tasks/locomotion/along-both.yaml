summary: Step along x and y at once; the mean of along-x and along-y.
needs: [legged, steerable]
speed: 0.4
duty: 0.68
terms:
  along_x: {weight: 3}
  along_y: {weight: 3}
  footfall: {weight: 2}
  upright: {weight: 1}
  heading: {weight: 2}
  effort: {weight: 0.5}
