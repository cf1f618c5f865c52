# (offset + t)^degree, with t = ⟨x, x′⟩/d
name: poly
degree: 3
offset: 1.0
