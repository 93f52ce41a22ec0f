"""What runs inside the sandbox. Only this part of the runtime imports torch."""
