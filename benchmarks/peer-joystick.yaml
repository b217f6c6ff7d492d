summary: The joystick under the conditions of mjbatch's Go1 example. It senses its true velocity, and only friction varies.
extends: joystick
observe:
  policy: [up, velocity, spin, angle, rate, clock, action]
  history: 1
  critic: []
sensor_noise: 0
events:
  dynamics: {mass: 0, strength: 0}
  centre_of_mass: null
  gains: null
  delay: null
  push: null
