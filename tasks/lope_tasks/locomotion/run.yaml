summary: Run forward at 1.35 sqrt(gL), with a flight between the steps.
needs: [legged]
gait: run
speed: 1.35
period: 2.2
duty: 0.33
terms:
  speed: {weight: 5, margin: 1.35}
  footfall: {weight: 3}
  stride: {weight: 2, margin: 0.6}
  upright: {weight: 1.5}
  heading: {weight: 1}
  tall: {weight: 0.5}
  effort: {weight: 1}
variants:
  one-legged: {period: 1.7}
