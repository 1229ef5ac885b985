from upright.jit import kernel as kernel
