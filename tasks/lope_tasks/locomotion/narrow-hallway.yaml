summary: Move fast between two close walls.
extends: wide-hallway
walls: [[-4, 2.8, 120, 2.8], [-4, -2.8, 120, -2.8], [-4, -2.8, -4, 2.8]]
