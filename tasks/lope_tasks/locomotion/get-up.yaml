summary: Get up from lying on the ground, and stand.
needs: [legged]
gait: get-up
seconds: 5
duty: 1
servo_reach: 120  # A robot on its back has to reach behind itself.
observe:
  policy: [height, up, velocity, spin, angle, rate, activation, contact]
  critic: []
starts:
  standing: {noise: 0.2}
  fallen: {}
  any_heading: {}
endings: {tilt: null, low: null, body_contact: null}
terms:
  righted: {weight: 4}
  risen: {weight: 3}
  settled: {weight: 3}
  action_rate: {weight: 2}
variants:
  many-legged:
    servo_lag: 1  # No reward outweighs the time that is saved by flinging its legs.
