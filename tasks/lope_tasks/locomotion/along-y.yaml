summary: Step sideways along y, with any motion along x.
extends: along-both
terms: {along_y: {weight: 6}, along_x: null}
