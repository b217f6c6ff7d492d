summary: Walk forward at 0.4 sqrt(gL), with the feet stepping in turn.
needs: [legged]
gait: walk
speed: 0.4
period: 3.0
duty: 0.6
terms:
  speed: {weight: 3, margin: 0.4}
  footfall: {weight: 3}
  grounded: {weight: 2}
  stride: {weight: 3}
  clearance: {weight: 1}
  upright: {weight: 2}
  heading: {weight: 1}
  tall: {weight: 1}
  effort: {weight: 1}
variants:
  one-legged: {period: 2.0, terms: {grounded: null}}
  many-legged: {duty: 0.68}
  biped:  # Otherwise it shuffles, with its legs trailing.
    period: 2.8
    terms:
      speed: {weight: 5}
      footfall: {weight: 4}
      stride: {weight: 4}
      centred: {weight: 2}
      clearance: {weight: 2.5, height: 0.17}
  steerable biped: {terms: {speed: {weight: 6, margin: 0.5}, footfall: {weight: 6}}}
