summary: Run forward at 1.4 sqrt(gL), with a flight between the steps.
needs: [legged]
gait: run
speed: 1.4
period: 2.2
duty: 0.33
terms:
  speed: {weight: 6, margin: 1.4}
  footfall: {weight: 3}
  stride: {weight: 2, margin: 0.6}
  upright: {weight: 2}
  heading: {weight: 1}
  tall: {weight: 0.5}
  effort: {weight: 1}
variants:
  many-legged: {terms: {speed: {weight: 10}}}
  one-legged: {period: 2.2, duty: 0.27, terms: {speed: {weight: 10}, stride: null, tall: null}}
