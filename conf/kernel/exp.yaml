# exp(scale·t), with t = ⟨x, x′⟩/d
name: exp
scale: 1.0
