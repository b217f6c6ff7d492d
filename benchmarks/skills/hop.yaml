summary: Hop on the first foot, and keep the second off the ground.
extends: jump
gait: null
period: 2.0
duty: 0.5
jump_height: 0.15
terms: {together: null, footfall: null, raised: {weight: 14}}
endings: {touchdown: {}}
checks: {hop: {}}
