summary: Stand, walk, go backward, run, jump and turn, all on command.
needs: [legged]
terms: {heading: null, turn: {weight: 3}}
gaits:
  stand: {extends: stand, share: 0.8, terms: {grounded: {weight: 3}}}
  walk:
    extends: walk
    share: 2
    speed: [0, 0.7]
    turn: [-0.15, 0.15]
    period: [2.5, 3.2]
    duty: [0.56, 0.7]
    terms: &firm {speed: {weight: 9, margin: 0.5}, grounded: {weight: 4}}
  backward:
    extends: backward
    share: 1.5
    speed: [-0.55, -0.2]
    turn: [-0.1, 0.1]
    period: [2.5, 3.2]
    duty: [0.56, 0.7]
    terms: *firm
  run:
    extends: run
    share: 2
    seconds: 4.5  # It takes about half of that to get up to speed.
    speed: [0.8, 2.0]
    turn: [-0.04, 0.04]
    period: [1.9, 2.4]
    duty: [0.26, 0.42]
    terms: {speed: {weight: 35, margin: 1.8}, upright: {weight: 3}}
  jump:
    extends: jump
    share: 2.5
    speed: [-0.2, 0.4]
    period: [2.3, 3.2]
    duty: [0.38, 0.52]
    jump_height: [0.2, 0.45]
    terms: {speed: {weight: 7}}
variants:
  one-legged:
    gaits:
      walk: &hopping {period: [1.8, 2.4], terms: {grounded: null}}
      backward: *hopping
  many-legged:  # It is steady enough to shuffle, and to run with no flight.
    gaits:
      walk: &stepping
        duty: [0.56, 0.72]
        terms: {speed: {weight: 20}, footfall: {weight: 14}, clearance: {weight: 8}, turn: {weight: 6}}
      backward: *stepping
      run:
        speed: [0.8, 1.7]
        duty: [0.22, 0.34]
        seconds: 2.5
        share: 3
        terms:
          speed: {weight: 34, margin: 1.5}
          footfall: {weight: 19}
          clearance: {weight: 3, height: 0.3}
          turn: {weight: 12}  # Or it runs in a curve.
