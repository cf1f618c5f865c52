# t = ⟨x, x′⟩/d
name: linear
