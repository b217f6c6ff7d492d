summary: Step along x, with any motion along y.
extends: along-both
terms: {along_x: {weight: 6}, along_y: null}
