summary: Gymnasium's humanoid.
model: gymnasium:humanoid.xml
substeps: 5
