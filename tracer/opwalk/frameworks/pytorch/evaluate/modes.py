"""The modes that a call can be made under."""

MODES = AUTOCAST, NO_GRAD, INFERENCE, VMAP = "autocast", "no_grad", "inference_mode", "vmap"
