summary: Gymnasium's planar half cheetah.
model: gymnasium:half_cheetah.xml
substeps: 5
