# Ridge regression with the kernel's linearization
name: linearized
gamma: auto # the kernel's implicit ridge, or a number in its place
