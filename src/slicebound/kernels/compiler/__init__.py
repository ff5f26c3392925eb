"""The small compiler that turns a kernel's description in Python into machine code."""
