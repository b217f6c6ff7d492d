summary: Run half again as fast as `run`.
extends: run
speed: 2.3
period: 1.9
duty: 0.26
terms: {speed: {weight: 45, margin: 2.3}, footfall: {weight: 8}, upright: {weight: 12, degrees: 50}}
checks: {pace: {least: 1.7}}
