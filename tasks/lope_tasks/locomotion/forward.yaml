summary: Move along x in whatever way works; the task for a swimmer.
speed: 0.8
terms:
  speed: {weight: 6, margin: 0.8}
  upright: {weight: 1}
  effort: {weight: 1}
variants:
  swimmer:
    speed: 0.15
    period: 4.0
    seconds: 30
    terms: {speed: {margin: 0.2}, effort: {weight: 0.3}}
