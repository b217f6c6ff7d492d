summary: Gymnasium's four-legged ant.
model: gymnasium:ant.xml
substeps: 4
