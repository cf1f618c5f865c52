# Ridge regression on the span of the first training rows
name: nystrom
centers: 500
