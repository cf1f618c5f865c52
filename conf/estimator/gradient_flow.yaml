# Early stopping: gradient flow until the time 1/λ
name: gradient_flow
