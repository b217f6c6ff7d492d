summary: Jump by half a leg's length, where `jump` is held to 0.15.
extends: jump
jump_height: 0.65
period: 3.5
duty: 0.36
checks: {jump: {rise: 0.45}}
