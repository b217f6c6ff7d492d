summary: Jump on the spot, again and again, with the feet together.
needs: [legged]
gait: jump
period: 3.0
duty: 0.48
feet_together: true
jump_height: 0.35
fall_tilt: 40
terms:
  apex: {weight: 7}
  bounce: {weight: 5}
  footfall: {weight: 2}
  together: {weight: 3}
  upright: {weight: 3}
  heading: {weight: 1.5}
  speed: {weight: 3, margin: 0.7}
  effort: {weight: 0.5}
variants:
  biped: &tall  # A tall robot would rather make several small hops.
    period: 2.6
    duty: 0.42
    terms:
      apex: {weight: 14, on_beat: true}
      bounce: {weight: 10}
      together: {weight: 7}
      speed: {weight: 4}
  one-legged: *tall
