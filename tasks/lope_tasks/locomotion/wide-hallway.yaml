summary: Move fast between two distant walls, as in the soft Q-learning paper.
extends: roam
needs: [legged, steerable]
walls: [[-4, 7, 120, 7], [-4, -7, 120, -7], [-4, -7, -4, 7]]
terms: {roam: null, speed: {weight: 6, margin: 0.8}}
