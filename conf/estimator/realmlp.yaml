# The neural network RealMLP-TD. Needs the extra `rivals`
name: realmlp
