summary: Run forward at about 1.5 sqrt(gL), with a flight between the steps.
needs: [legged]
gait: run
speed: 1.4
period: 2.2
duty: 0.33
terms:
  speed: {weight: 8, margin: 1.4}
  footfall: {weight: 3}
  stride: {weight: 2, margin: 0.6}
  upright: {weight: 2}
  heading: {weight: 1}
  tall: {weight: 0.5}
  effort: {weight: 1}
variants:
  many-legged:  # With a longer stance it can trot at this speed, with no flight.
    duty: 0.26
    terms: {speed: {weight: 11}, footfall: {weight: 7}, clearance: {weight: 1.5, height: 0.3}}
  one-legged:
    speed: 1.5
    period: 2.1
    duty: 0.26
    # The wide margin leads a hopper that first falls backward toward the right way.
    terms: {speed: {weight: 20, margin: 1.8}, stride: null, tall: null}
  biped:
    speed: 1.5
    terms:
      speed: {weight: 14, margin: 1.5}
      stride: {weight: 3}
      centred: {weight: 2}
      clearance: {weight: 2, height: 0.33}
  steerable biped:  # With less weight on its rhythm, it gallops.
    speed: 1.35
    period: 2.0
    terms:
      speed: {weight: 20, margin: 1.3}
      footfall: {weight: 10}
      stride: {weight: 4}
      clearance: {weight: 3}
      heading: {weight: 2}
