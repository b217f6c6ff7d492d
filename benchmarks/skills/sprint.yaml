summary: Run half again as fast as `run`.
extends: run
speed: 2.3
period: 1.9
duty: 0.26
terms: {speed: {margin: 2.3}}
checks: {pace: {least: 2.1}}
