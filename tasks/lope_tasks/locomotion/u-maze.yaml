summary: Reach a goal on the far side of a wall, by way of a U-shaped corridor.
extends: wide-hallway
seconds: 20
speed: 0.6
walls: [[-4, -4, 16, -4], [16, -4, 16, 12], [16, 12, -4, 12], [-4, 12, -4, -4], [-4, 4, 8, 4]]
route: [[12, 0], [12, 8], [0, 8]]
terms: {speed: {margin: 0.8}, goal: {weight: 3}}
