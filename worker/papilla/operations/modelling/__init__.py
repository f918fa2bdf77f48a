"""Training, describing, moving and applying model versions."""
